#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "base/result.hpp"

namespace gpuherd::cli {

/// The search for the start of a line gives up this far from its end.
constexpr off_t max_tail_line_bytes = off_t{256} << 10;

/// Reads `count` bytes at `offset`.
using ReadAt = std::function<Result<std::string>(off_t offset, std::size_t count)>;

struct TailStart {
  off_t offset = 0;
  bool cut = false;  ///< It lies inside a line that is too long, and earlier lines are left out.

  bool operator==(const TailStart&) const = default;
};

/// Where the last `lines` lines of a log of `size` bytes begin, found by reading backwards. A line that is
/// too long, as a progress bar's soon is, begins at its last redraw, or with none at its last stretch.
Result<TailStart> find_tail(const ReadAt& read_at, off_t size, std::int64_t lines);

}  // namespace gpuherd::cli
