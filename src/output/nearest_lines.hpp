#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuherd::output {

constexpr std::size_t max_nearest_lines = 3;

/// Those of `lines` that look most like a report of `name`, in the order written. Of lines that differ
/// only in their numbers, the last stands for all.
std::vector<std::string> find_nearest_lines(std::string_view lines, std::string_view name);

}  // namespace gpuherd::output
