#include "output/recent_lines.hpp"

#include "base/text.hpp"

namespace gpuherd::output {

void RecentLines::add(std::string_view line) {
  if (text_.size() > 2 * recent_bytes) text_.erase(0, text_.rfind('\n', text_.size() - recent_bytes) + 1);
  text_.append(line.substr(0, max_recent_line_bytes)).push_back('\n');
}

std::string quoted_line(std::string_view line) { return clipped(printable(trim(line)), max_quoted_bytes); }

}  // namespace gpuherd::output
