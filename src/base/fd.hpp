#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"

namespace gpuherd {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

/// Like every descriptor made here, both ends are closed on exec.
Result<Pipe> make_pipe();

/// Writes all of `data`, across interruptions and short writes.
Status write_all(int fd, std::string_view data);

/// Reads to the end. More than `limit` bytes is an error with the code EFBIG.
Result<std::string> read_all(int fd, std::size_t limit);

/// Closes every descriptor from `first` up.
void close_from(int first);

}  // namespace gpuherd
