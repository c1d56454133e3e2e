#include "formats/shell_words.hpp"

#include <utility>

namespace gpuherd::formats {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

Result<std::vector<std::string>> split_shell_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    return std::exchange(in_word, true) ? words.back() : words.emplace_back();
  };

  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool escapes = letter == '\\' && at + 1 < line.size() &&
                         (quote == 0 || (quote == '"' && is_among(line[at + 1], "\"\\$`\n")));
    if (escapes) {
      if (line[++at] != '\n') word() += line[at];
    } else if (quote != 0) {
      quote = letter == quote ? '\0' : quote;
      if (quote != 0) word() += letter;
    } else if (is_among(letter, "'\"")) {
      quote = letter;
      word();
    } else if (is_among(letter, " \t\r\n")) {
      in_word = false;
    } else if (is_among(letter, "|&;<>`")) {
      return bad_input(
          "no shell runs this command, so {} would do nothing; quote it, or run the line with bash -c",
          letter);
    } else {
      word() += letter;
    }
  }
  if (quote != 0) return bad_input("a {} is never closed; close it", quote);
  return words;
}

}  // namespace gpuherd::formats
