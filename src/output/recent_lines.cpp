#include "output/recent_lines.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuherd::output {

void RecentLines::add(std::string_view line) {
  if (text_.size() > 2 * recent_bytes) {
    const std::size_t old = text_.rfind('\n', text_.size() - recent_bytes) + 1;
    text_.erase(0, old);
    dropped_ += static_cast<std::int64_t>(old);
  }
  start_of_last_ = end();
  text_.append(line.substr(0, max_recent_line_bytes)).push_back('\n');
}

std::string_view RecentLines::since(std::int64_t place) const {
  return text().substr(static_cast<std::size_t>(std::max(place, dropped_) - dropped_));
}

std::string quoted_line(std::string_view line) { return clipped(printable(trim(line)), max_quoted_bytes); }

}  // namespace gpuherd::output
