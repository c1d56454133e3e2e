#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// Finds the slips that a YAML parser would misread, or describe in its own terms.

namespace gpuherd::formats {

/// It comes with text that is copied from a web page. It looks like a space, but YAML takes it for a letter.
constexpr std::string_view no_break_space = "\u00A0";

/// The line, from 1, that holds the byte at `offset`.
int line_at(std::string_view text, std::size_t offset);

/// The line of the first `//` or `/*` comment, if `text` is written as JSON. YAML would take such a
/// comment for a part of the next key or the last value.
std::optional<int> find_json_comment(std::string_view text);

/// The likeliest mend for a syntax error on `line` of `text`.
std::string_view syntax_mend(std::string_view text, int line);

}  // namespace gpuherd::formats
