#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "output/number.hpp"
#include "output/report.hpp"

namespace gpuherd::output {

/// The named numbers on one line.
struct Fields {
  std::vector<Value> values{};
  /// Finite. It has a total if it was written as `epoch 3/10`.
  std::optional<Number> step{};
};

/// Whether `name` gives a step, whatever its case. Of several on one line, the lowest rank does.
std::optional<std::size_t> step_rank(std::string_view name);

/// Reads pairs, dictionaries, the step and the objective from a line with no terminal codes. An objective
/// that has a regex is left out.
Fields read_fields(std::string_view line, const Objective& objective);

}  // namespace gpuherd::output
