#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuherd::cli::top {

/// Only this much of the end of a log is read.
constexpr std::size_t max_log_bytes = std::size_t{128} << 10;
/// More than any screen shows.
constexpr std::size_t max_log_lines = 500;
constexpr std::size_t max_log_line_bytes = 2048;

/// The last lines that a terminal would show after `tail`: each as last drawn, without its escape sequences.
/// `is_cut` says that `tail` begins at any byte of a longer log.
std::vector<std::string> log_lines(std::string_view tail, bool is_cut);

}  // namespace gpuherd::cli::top
