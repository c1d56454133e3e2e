#pragma once

#include <string>
#include <string_view>

namespace gpuherd::output {

/// What a nested bar writes to return to the line of the bar above it.
constexpr std::string_view cursor_up = "\x1b[A";

/// The text of a frame without its escape sequences, and without what backspaces or a jump to the first
/// column overwrote. The result is `frame` itself or lies in `buffer`.
std::string_view plain_text(std::string_view frame, std::string& buffer);

}  // namespace gpuherd::output
