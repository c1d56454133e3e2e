#include "keeper/tail.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>

namespace gpuherd::keeper {
namespace {

constexpr std::size_t landmark_bytes = 256;

}  // namespace

Tail::Piece Tail::read(int file) {
  std::array<char, landmark_bytes + max_piece_bytes> buffer;
  const ssize_t got =
      ::pread(file, buffer.data(), landmark_.size() + max_piece_bytes, offset_ - std::ssize(landmark_));
  if (got < 0) return {};
  const std::string_view seen(buffer.data(), static_cast<std::size_t>(got));
  if (!seen.starts_with(landmark_)) {
    *this = {};
    return {read(file).bytes, true};
  }
  Piece piece{std::string(seen.substr(landmark_.size()))};
  offset_ += std::ssize(piece.bytes);
  landmark_ = seen.substr(seen.size() - std::min(seen.size(), landmark_bytes));
  return piece;
}

bool Tail::skip_to_last(int file, off_t bytes) {
  struct stat status{};
  if (::fstat(file, &status) != 0 || status.st_size - bytes <= offset_) return false;
  offset_ = status.st_size - bytes;
  landmark_.clear();
  return true;
}

}  // namespace gpuherd::keeper
