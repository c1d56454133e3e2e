#pragma once

#include <optional>

#include "formats/field.hpp"
#include "formats/keys.hpp"
#include "search/config.hpp"

namespace gpuherd::formats {

/// Reads one of W&B's distributions, stated or implied, from the `keys` of `parameter`, and finishes them.
std::optional<search::Domain> read_distribution(const Field& parameter, Keys& keys, search::Method method);

}  // namespace gpuherd::formats
