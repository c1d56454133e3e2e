#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace gpuherd::cli {

constexpr std::size_t max_list_bytes = std::size_t{16} << 20;
/// Linux allows no longer argument, and each line becomes one.
constexpr std::size_t max_line_bytes = (std::size_t{128} << 10) - 1;

/// The command `/bin/sh -c LINE` for each line of `text` that is not blank or a comment. Lines may end in
/// CRLF, and the first may start with a byte order mark. Errors call the text `source`.
Result<std::vector<std::vector<std::string>>> parse_command_list(std::string_view text,
                                                                 std::string_view source);

}  // namespace gpuherd::cli
