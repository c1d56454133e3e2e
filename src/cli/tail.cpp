#include "cli/tail.hpp"

#include <algorithm>

namespace gpuherd::cli {
namespace {

constexpr off_t chunk_bytes = off_t{32} << 10;

Result<TailStart> last_redraw(const ReadAt& read_at, off_t line_end) {
  const off_t begin = line_end - max_tail_line_bytes;
  const std::string stretch = GPUHERD_TRY(read_at(begin, max_tail_line_bytes));
  // A bar is erased by drawing spaces over it, and those are not the frame that was last seen.
  const std::size_t redraw = stretch.rfind('\r', stretch.find_last_not_of("\r\n "));
  return TailStart{redraw == std::string::npos ? begin : begin + static_cast<off_t>(redraw) + 1, true};
}

}  // namespace

Result<TailStart> find_tail(const ReadAt& read_at, off_t size, std::int64_t lines) {
  if (lines == 0) return TailStart{size};
  off_t line_end = size;
  // The last byte belongs to the last line, even if it is a newline.
  for (off_t end = size - 1; end > 0; end -= chunk_bytes) {
    if (line_end - end > max_tail_line_bytes) return last_redraw(read_at, line_end);
    const off_t begin = std::max<off_t>(end - chunk_bytes, 0);
    std::string chunk = GPUHERD_TRY(read_at(begin, static_cast<std::size_t>(end - begin)));
    for (std::size_t newline; (newline = chunk.rfind('\n')) != std::string::npos; chunk.resize(newline)) {
      line_end = begin + static_cast<off_t>(newline) + 1;
      if (--lines == 0) return TailStart{line_end};
    }
  }
  return TailStart{};
}

}  // namespace gpuherd::cli
