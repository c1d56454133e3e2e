#include "base/wildcards.hpp"

namespace gpuherd {
namespace {

bool is_wildcard(char letter) { return letter == '*' || letter == '?' || letter == '['; }

}  // namespace

std::string escape_wildcards(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (is_wildcard(letter) || letter == '\\') pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

std::optional<std::string> without_wildcards(std::string_view pattern) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (is_wildcard(pattern[at])) return std::nullopt;
    if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
    text += pattern[at];
  }
  return text;
}

}  // namespace gpuherd
