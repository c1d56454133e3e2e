#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace gpuherd::output {

/// Of a longer line or redraw, only the start and the end are read: half of this each.
constexpr std::size_t max_line_bytes = std::size_t{64} * 1024;

/// What a job wrote between two carriage returns or newlines.
struct Frame {
  std::string_view text;
  /// A newline follows, perhaps after carriage returns. Otherwise the next frame is drawn over this one.
  bool ends_line = false;
};

/// Cuts output into frames, the same ones however it arrives.
class FrameSplitter {
 public:
  /// Removes the next frame from `bytes`. If they end before it does, keeps them and gives nothing.
  /// The frame's text lasts until the next call.
  std::optional<Frame> take(std::string_view& bytes);

  /// The frame that has begun and not ended, so far.
  std::string unfinished() const;

 private:
  void keep(std::string_view text);

  std::string kept_;
  /// A carriage return has ended `kept_`, and the next byte tells whether it ends a line.
  bool after_return_ = false;
  std::string assembled_;
};

}  // namespace gpuherd::output
