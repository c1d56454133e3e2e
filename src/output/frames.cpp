#include "output/frames.hpp"

#include <algorithm>

#include "output/report.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

/// `bytes` up to the first carriage return or newline.
std::string_view before_break(std::string_view bytes) {
  // Two runs of memchr beat one loop over the bytes. The window keeps the first from crossing a whole
  // buffer for every frame.
  constexpr std::size_t window_bytes = 256;
  for (std::size_t start = 0; start < bytes.size(); start += window_bytes) {
    const std::string_view window = bytes.substr(start, window_bytes);
    const std::size_t newline = window.find('\n');
    const std::size_t end = std::min(newline, window.substr(0, newline).find('\r'));
    if (end != std::string_view::npos) return bytes.substr(0, start + end);
  }
  return bytes;
}

/// Both ends of `text`, less the words that the cuts went through: half a number would be a wrong one.
std::string without_middle(std::string_view text) {
  std::string_view head = text.substr(0, max_line_bytes / 2);
  std::string_view tail = text.substr(text.size() - max_line_bytes / 2);
  head = head.substr(0, head.find_last_of(" \t,") + 1);
  tail.remove_prefix(word_length(tail.substr(0, max_name_bytes)));
  return std::string(head).append("… ").append(tail);
}

}  // namespace

std::optional<Frame> FrameSplitter::take(std::string_view& bytes) {
  const std::string_view text = after_return_ ? std::string_view() : before_break(bytes);
  const std::string_view breaks = bytes.substr(text.size());
  bytes = skip_while(breaks, [](char c) { return c == '\r'; });
  if (bytes.empty()) {
    keep(text);
    after_return_ = after_return_ || !breaks.empty();
    return std::nullopt;
  }

  after_return_ = false;
  const bool ends_line = consume(bytes, '\n');
  if (kept_.empty() && text.size() <= max_line_bytes) return Frame{text, ends_line};
  keep(text);
  assembled_ = unfinished();
  kept_.clear();
  return Frame{assembled_, ends_line};
}

std::string FrameSplitter::unfinished() const {
  return kept_.size() <= max_line_bytes ? kept_ : without_middle(kept_);
}

void FrameSplitter::keep(std::string_view text) {
  constexpr std::size_t end_bytes = max_line_bytes;  // More than is read, so a long line still looks long.
  if (text.size() > 2 * end_bytes) {
    kept_.append(text.substr(0, end_bytes));
    text.remove_prefix(text.size() - end_bytes);
  }
  kept_.append(text);
  if (kept_.size() > 3 * end_bytes) kept_.erase(end_bytes, kept_.size() - 2 * end_bytes);
}

}  // namespace gpuherd::output
