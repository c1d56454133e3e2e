#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

// The small pieces that lines are made of. Most are inline because they run for every byte of a log.

namespace gpuherd::output {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
constexpr bool is_space(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_quote(char c) { return c == '\'' || c == '"'; }

/// The byte at `index`, or NUL past the end.
constexpr char peek(std::string_view text, std::size_t index = 0) {
  return index < text.size() ? text[index] : '\0';
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// `text` from its first byte that fails `test`.
template <typename Test>
constexpr std::string_view skip_while(std::string_view text, Test test) {
  while (!text.empty() && test(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view skip_spaces(std::string_view text) { return skip_while(text, is_space); }

/// Removes `expected` from the front of `text`, if it is there.
constexpr bool consume(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

/// The length of the letter outside ASCII that `text` starts with, or 0. The blocks and lines that bars
/// are drawn with are not letters.
std::size_t wide_letter_length(std::string_view text);

/// The length of the word that `text` starts with: letters, digits and `_ / . - @`.
inline std::size_t word_length(std::string_view text) {
  static constexpr std::array<bool, 256> in_word = [] {
    std::array<bool, 256> table{};
    for (char c = ' '; c <= '~'; ++c)
      table[c] = is_alphanumeric(c) || c == '_' || c == '/' || c == '.' || c == '-' || c == '@';
    return table;
  }();
  std::size_t length = 0;
  while (length < text.size()) {
    const auto byte = static_cast<unsigned char>(text[length]);
    if (in_word[byte]) {
      ++length;
      continue;
    }
    const std::size_t wide = byte < 0x80 ? 0 : wide_letter_length(text.substr(length));
    if (wide == 0) break;
    length += wide;
  }
  return length;
}

/// The length of the quoted string that `text` starts with; all of `text` if it is never closed.
std::size_t quoted_length(std::string_view text);

/// The length up to the partner of the bracket that `text` starts with; all of `text` if it has none.
std::size_t bracketed_length(std::string_view text);

/// Calls `visit` with each line of `text`, without its newline.
template <typename Visit>
void for_each_line(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    visit(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

}  // namespace gpuherd::output
