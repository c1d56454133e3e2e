#include "keeper/pacer.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/clock.hpp"

namespace gpuherd::keeper {

Duration milestone_interval(Duration age) {
  // A bar's state is then recorded as rarely, so the two together make one line a second.
  if (age > 1h) return 2s;
  return std::clamp<Duration>(age / 100, 25ms, 1s);
}

Pacer::Pacer(Recorder& recorder) : recorder_(recorder), started_(steady_now()), caught_up_at_(started_) {}

Time Pacer::time_of_writing(int file) const {
  struct stat status{};
  if (::fstat(file, &status) != 0) return wall_now();
  return plausible(
      Time(std::chrono::seconds(status.st_mtim.tv_sec) + Duration(status.st_mtim.tv_nsec / 1000)));
}

Time Pacer::plausible(Time modified) const {
  const Time now = wall_now();
  // A file server has a clock of its own, and some file systems keep only seconds.
  return std::clamp(modified, now - (steady_now() - caught_up_at_), now);
}

void Pacer::on_caught_up(Instant now) {
  caught_up_at_ = now;
  if (now < next_milestone_) return;
  const std::optional<output::Milestone> milestone = pace_.take(tallies_.all());
  if (!milestone) return;
  recorder_.add(*milestone);
  recorder_.hurry();
  next_milestone_ = now + interval(now);
}

}  // namespace gpuherd::keeper
