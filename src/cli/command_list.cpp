#include "cli/command_list.hpp"

#include "base/text.hpp"

namespace gpuherd::cli {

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
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    if (line.size() > max_line_bytes) {
      return bad_input("{}:{}: the line is over the 128 KiB that Linux allows; move it into a script", source,
                       number);
    }
    commands.push_back({"/bin/sh", "-c", std::string(line)});
  }
  if (commands.empty()) return bad_input("{} holds no command; write one on each line", source);
  return commands;
}

}  // namespace gpuherd::cli
