#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace gpuherd::formats {

/// Splits `line` at blanks, with a shell's rules for quotes and backslashes. Nothing is expanded.
/// An operator such as `&&` or `>` outside quotes is an error, since no shell will be there to act on it.
Result<std::vector<std::string>> split_shell_words(std::string_view line);

}  // namespace gpuherd::formats
