#include "keeper/bell.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuherd::keeper {
namespace {

/// A ring is a key padded with spaces to this size, so that no read ends in the middle of one.
constexpr std::size_t ring_bytes = 32;
/// All that a FIFO holds.
constexpr std::size_t max_rings_at_once = 2048;

/// With both ends open, a ringer needs no listener, and a listener never sees the end of the file.
Result<Fd> open_both_ends(const std::string& path) { return open_file(path, O_RDWR | O_NONBLOCK); }

}  // namespace

Result<Fd> open_bell(const std::string& path) {
  if (::mkfifo(path.c_str(), 0600) != 0 && errno != EEXIST) return os_failure("cannot create {}", path);
  Fd bell = GPUHERD_TRY(open_both_ends(path));
  struct stat status{};
  if (::fstat(bell.get(), &status) != 0 || !S_ISFIFO(status.st_mode)) {
    return failure("cannot use {}: it is not a FIFO; remove it", path);
  }
  return bell;
}

std::vector<AttemptKey> read_rings(int fd) {
  std::array<char, ring_bytes * max_rings_at_once> buffer;
  const ssize_t got = ::read(fd, buffer.data(), buffer.size());
  const std::string_view rings(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));

  std::vector<AttemptKey> keys;
  for (std::size_t at = 0; at < rings.size(); at += ring_bytes) {
    if (const auto key = parse_attempt_key(trim(rings.substr(at, ring_bytes)))) keys.push_back(*key);
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

void ring(const std::string& path, AttemptKey key) {
  std::string text = to_string(key);
  text.resize(ring_bytes, ' ');
  if (const Result<Fd> bell = open_both_ends(path)) (void)write_all(bell->get(), text);
}

}  // namespace gpuherd::keeper
