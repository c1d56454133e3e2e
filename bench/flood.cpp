// The job that prints for `./dev bench queue`: `bench_flood BYTES FILE` prints so many bytes of a training's
// chatter as fast as C's `printf` can, and writes the seconds that this took to FILE.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace {

constexpr long lines_per_report = 1000;

int print_line(long line) {
  if (line % lines_per_report == 0)
    return std::printf("step=%ld loss=%.4f\n", line / lines_per_report, 1e6 / static_cast<double>(line + 1));
  return std::printf(
      "[INFO] loader %ld has read data/train/shard-%05ld.tar into buffer %ld of the prefetch queue\n",
      line % 8, line % 50'000, line % 64);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto start = std::chrono::steady_clock::now();
  for (long line = 0, left = std::strtol(argv[1], nullptr, 10); left > 0; ++line) {
    const int printed = print_line(line);
    if (printed < 0) return 1;
    left -= printed;
  }
  if (std::fflush(stdout) != 0) return 1;
  std::ofstream(argv[2]) << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
