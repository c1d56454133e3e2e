#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>

namespace gpuherd::keeper {

/// A reader's place in a file that grows, and that its writer may also empty: `echo >/dev/stdout` does.
class Tail {
 public:
  static constexpr std::size_t max_piece_bytes = std::size_t{64} << 10;

  struct Piece {
    std::string bytes;     ///< Empty at the end of the file.
    bool rewound = false;  ///< What was read before is gone, and `bytes` are the new beginning.
  };

  Piece read(int file);

  /// Moves on to the last `bytes` of the file, and says whether that left anything out.
  bool skip_to_last(int file, off_t bytes);

 private:
  off_t offset_ = 0;
  /// The bytes just before `offset_`. The size alone would not show a file that was emptied and refilled.
  std::string landmark_;
};

}  // namespace gpuherd::keeper
