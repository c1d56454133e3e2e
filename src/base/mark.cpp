#include "base/mark.hpp"

#include <sys/resource.h>

#include "base/process.hpp"

namespace gpuherd {
namespace {

// Marks lie in [2^52, 2^53): far from any limit that a person would set, and exact in a double.
constexpr std::uint64_t lowest_mark = std::uint64_t{1} << 52;

}  // namespace

Mark mark_from(std::uint64_t bits) { return Mark{lowest_mark + bits % lowest_mark}; }

Mark random_mark() { return mark_from(random_bits()); }

bool wear_mark(Mark mark) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_LOCKS, &limit) != 0) return false;
  limit.rlim_cur = static_cast<rlim_t>(mark);
  return ::setrlimit(RLIMIT_LOCKS, &limit) == 0;
}

std::optional<Mark> mark_of(pid_t pid) {
  rlimit limit{};
  if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0 || limit.rlim_cur / lowest_mark != 1)
    return std::nullopt;
  return Mark{limit.rlim_cur};
}

}  // namespace gpuherd
