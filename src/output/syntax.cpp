#include "output/syntax.hpp"

#include "base/text.hpp"

namespace gpuherd::output {

std::size_t wide_letter_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(peek(text));
  const bool alphabet = lead >= 0xC3 && lead <= 0xDF;   // Accented Latin, Greek, Cyrillic, Hebrew, Arabic.
  const bool ideograph = lead >= 0xE4 && lead <= 0xED;  // Han and Hangul.
  if (!alphabet && !ideograph) return 0;
  const std::size_t length = alphabet ? 2 : 3;
  return is_utf8(text.substr(0, length)) ? length : 0;
}

std::size_t quoted_length(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return text.size();
}

std::size_t bracketed_length(std::string_view text) {
  std::size_t depth = 1;
  for (std::size_t at = 1; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      if (--depth == 0) return at + 1;
    } else if (is_quote(c) && !is_alphanumeric(text[at - 1])) {  // After a letter it is an apostrophe.
      at += quoted_length(text.substr(at)) - 1;
    }
  }
  return text.size();
}

}  // namespace gpuherd::output
