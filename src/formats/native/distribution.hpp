#pragma once

#include <optional>

#include "formats/field.hpp"
#include "formats/keys.hpp"
#include "search/space/space.hpp"

namespace gpuherd::formats {

/// A grid lists the steps of a range one by one. This is the most for all its ranges together.
constexpr int max_grid_steps = 10'000;

/// What the parameters of one space have in common while they are read.
struct SpaceContext {
  bool for_grid = false;
  int grid_steps = 0;  ///< Listed so far.
};

/// Reads one of W&B's distributions, stated or implied, from the `keys` of `parameter`, and finishes them.
std::optional<search::Domain> read_distribution(const Field& parameter, Keys& keys, SpaceContext& context);

}  // namespace gpuherd::formats
