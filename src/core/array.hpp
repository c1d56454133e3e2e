#pragma once

#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace gpuherd::core {

constexpr int max_array_jobs = 100'000;
constexpr int max_array_index = 1'000'000'000;

/// The indices that `--array` names, in order and each once: numbers, ranges such as `0-9` and ranges with a
/// step such as `0-30:10`, separated by commas. The error leaves naming the flag to the caller.
Result<std::vector<int>> parse_array(std::string_view text);

}  // namespace gpuherd::core
