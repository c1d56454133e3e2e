// The job whose gaps `./dev bench queue` measures. It appends its first and its last moment, in nanoseconds,
// to the file that is its first argument. It needs only libc, so that its own start adds little to a gap.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

namespace {

// As under a real job, the queue has come to rest by the time that this one ends.
constexpr timespec lifetime{.tv_sec = 0, .tv_nsec = 10'000'000};

long long now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * 1'000'000'000LL) + time.tv_nsec;
}

}  // namespace

int main(int argc, char** argv) {
  const long long start = now_ns();
  if (argc < 2) return 2;
  const int stamps = open(argv[1], O_WRONLY | O_APPEND);
  if (dprintf(stamps, "%lld ", start) < 0) return 1;
  nanosleep(&lifetime, nullptr);
  _exit(dprintf(stamps, "%lld\n", now_ns()) < 0 ? 1 : 0);
}
