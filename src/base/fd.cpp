#include "base/fd.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/kernel.hpp"
#include "base/open_descriptors.hpp"

namespace gpuherd {

void Fd::reset(int fd) {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return os_failure("cannot make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Status write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = ::write(fd, data.data(), data.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return os_failure("cannot write");
    data.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

Result<std::string> read_all(int fd, std::size_t limit) {
  std::string data;
  std::array<char, 16384> chunk;
  for (;;) {
    const ssize_t got = ::read(fd, chunk.data(), chunk.size());
    if (got == 0) return data;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return os_failure("cannot read");
    data.append(chunk.data(), static_cast<std::size_t>(got));
    if (data.size() > limit) return system_failure("cannot read", EFBIG);
  }
}

void close_from(int first) {
  if (::syscall(system_call::close_range, first, ~0U, 0) == 0) return;  // Since Linux 5.9.
  for (const int fd : open_descriptors(first)) ::close(fd);
}

}  // namespace gpuherd
