#include "cli/top/log_lines.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "output/terminal_codes.hpp"

namespace gpuherd::cli::top {
namespace {

constexpr std::size_t tab_stop = 8;

std::string with_tabs_expanded(std::string_view line) {
  std::string text;
  for (const char letter : line) {
    if (letter == '\t') {
      text.append(tab_stop - text.size() % tab_stop, ' ');
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace

std::vector<std::string> log_lines(std::string_view tail, bool is_cut) {
  const std::size_t first_break = tail.find_first_of("\r\n");
  if (is_cut && first_break < tail.find_last_not_of("\r\n")) tail.remove_prefix(first_break);

  std::vector<std::string> lines(1);
  std::size_t row = 0;
  std::string buffer;
  while (!tail.empty()) {
    std::string_view frame = tail.substr(0, tail.find_first_of("\r\n"));
    const bool ends_line = tail.substr(frame.size()).starts_with('\n');
    tail.remove_prefix(std::min(frame.size() + 1, tail.size()));
    if (const std::string_view text = output::plain_text(frame, buffer); !text.empty())
      lines[row] = clipped(text, max_log_line_bytes);
    // A nested bar goes back up to the bar above it.
    for (; frame.ends_with(output::cursor_up) && row > 0; --row)
      frame.remove_suffix(output::cursor_up.size());
    if (ends_line && ++row == lines.size()) lines.emplace_back();
  }

  while (!lines.empty() && trim(lines.back()).empty()) lines.pop_back();
  const auto first_shown =
      std::ranges::find_if(lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), max_log_lines)),
                           lines.end(), [](const std::string& line) { return !line.empty(); });
  lines.erase(lines.begin(), first_shown);
  std::ranges::transform(lines, lines.begin(), with_tabs_expanded);
  return lines;
}

}  // namespace gpuherd::cli::top
