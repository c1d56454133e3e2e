#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuherd {

/// `text` without ASCII white space at either end.
std::string_view trim(std::string_view text);

/// `text` with its ASCII letters in lower case.
std::string lowercase(std::string_view text);

/// The pieces between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(std::span<const std::string> pieces, std::string_view separator);

/// "a", "a and b", "a, b and c".
std::string listed(std::span<const std::string> items, std::string_view conjunction = "and");

/// "1 job", "2 jobs".
std::string counted(std::int64_t count, std::string_view noun);

/// The whole of `text` as a decimal number, or nothing. Locale plays no part.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// The shortest text that reads back as `value`, spelled as Python does: `0.0001`, `1e-05`, `32.0`.
std::string real_text(double value);

bool is_utf8(std::string_view text);

/// `text` made safe for one line of a terminal: control characters and invalid bytes become escapes.
std::string printable(std::string_view text);

/// At most `bytes` of `text`, cut between characters and marked with an ellipsis.
std::string clipped(std::string_view text, std::size_t bytes);

/// One word that a POSIX shell reads back as `word`.
std::string shell_quote(std::string_view word);
std::string shell_join(std::span<const std::string> words);

/// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest_spelling(std::string_view word,
                                            std::span<const std::string_view> candidates);

/// What a user typed, fit to be quoted in a message: short, and safe for a terminal.
inline std::string shown(std::string_view typed) { return printable(clipped(typed, 60)); }

}  // namespace gpuherd
