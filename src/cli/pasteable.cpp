#include "cli/pasteable.hpp"

#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::cli {
namespace {

/// POSIX has no escapes in quotes, so bytes that a terminal must not see come from `printf`.
std::string pasteable_line(std::string_view line) {
  if (printable(line) == line) return shell_quote(line);
  std::string escaped;
  for (const unsigned char byte : line) {
    const bool plain =
        byte >= ' ' && byte <= '~' && std::string_view("'\\%-").find(byte) == std::string_view::npos;
    escaped += plain ? std::string(1, byte) : strfmt("\\{:03o}", byte);
  }
  return strfmt("\"$(printf '{}')\"", escaped);
}

std::string pasteable_word(std::string_view word) {
  std::string unbroken(word);
  std::erase(unbroken, '\n');
  if (printable(unbroken) == unbroken) return shell_quote(word);
  std::vector<std::string> lines;
  for (const std::string_view line : split(word, '\n')) lines.push_back(pasteable_line(line));
  return join(lines, "'\n'");
}

}  // namespace

std::string pasteable_command(const Json& command) {
  std::vector<std::string> words;
  for (const Json& argument : command) words.push_back(pasteable_word(os_string_from(argument)));
  return join(words, " ");
}

}  // namespace gpuherd::cli
