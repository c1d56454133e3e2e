#include "cli/command_list.hpp"

#include "api/submission_limit.hpp"
#include "base/text.hpp"

namespace gpuherd::cli {
namespace {

/// What ends `line` before any comment: `&`, `&&`, `|`, `||`, a backslash that escapes nothing, or none.
std::string final_operator(std::string_view line) {
  std::string last;
  char quote = 0;
  bool word_starts = true;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool bare = quote == 0;
    if (bare && word_starts && letter == '#') break;
    const bool blank = letter == ' ' || letter == '\t';
    const bool joins = bare && (letter == '&' || letter == '|');
    word_starts = blank || joins || letter == ';';
    if (joins) {
      last += letter;
    } else if (!blank) {
      last.clear();
    }
    if (letter == '\\' && quote != '\'') {
      if (++at == line.size()) return "\\";
    } else if (bare ? letter == '\'' || letter == '"' : letter == quote) {
      quote = bare ? letter : '\0';
    }
  }
  return last;
}

/// Refuses what a script may hold, but would not do as a job of its own what its writer meant.
Status check_command(std::string_view line) {
  if (line.size() > max_line_bytes)
    return bad_input("the line is over the 128 KiB that Linux allows; move it into a script");
  const std::string last = final_operator(trim(line));
  if (last.empty()) return {};
  if (last == "&") {
    return bad_input(
        "the line ends in &, so its job would end at once and take the command with it; remove the &");
  }
  return bad_input("the line ends in {}, but each line is a job of its own; join it with the next",
                   clipped(last, 8));
}

}  // namespace

Result<std::vector<std::vector<std::string>>> parse_command_list(std::string_view text,
                                                                 std::string_view source) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return bad_input("{} is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`", source);
  }
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  std::vector<std::vector<std::string>> commands;
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    if (line.find('\0') != std::string_view::npos) {
      return bad_input("{}:{}: the line holds a NUL byte; give plain text, with one command a line", source,
                       number);
    }
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (line.find('\r') != std::string_view::npos) {
      return bad_input(R"({}:{}: a carriage return alone ends no line; convert the list with `tr '\r' '\n'`)",
                       source, number);
    }
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    if (const Status sound = check_command(line); !sound)
      return bad_input("{}:{}: {}", source, number, sound.error().message);
    if (commands.size() == api::max_jobs_at_once)
      return bad_input("{} holds more than {} commands; submit it in parts", source, api::max_jobs_at_once);
    commands.push_back({"/bin/sh", "-c", std::string(line)});
  }
  if (commands.empty()) return bad_input("{} holds no command; write one on each line", source);
  return commands;
}

}  // namespace gpuherd::cli
