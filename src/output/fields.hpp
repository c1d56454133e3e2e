#pragma once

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

/// Reads pairs, dictionaries, the step and the objective from a line with no terminal codes. An objective
/// that has a regex is left out.
Fields read_fields(std::string_view line, const Objective& objective);

}  // namespace gpuherd::output
