#pragma once

#include "base/time.hpp"
#include "keeper/recorder.hpp"
#include "output/pace.hpp"
#include "output/tallies.hpp"

namespace gpuherd::keeper {

/// The least time between two milestones of a job of this age. A trial of a second needs dozens in that
/// second, and one of a week must not fill the disk with them.
Duration milestone_interval(Duration age);

/// Dates the steps that a job's output shows, and records them as milestones.
class Pacer {
 public:
  /// The job starts now.
  explicit Pacer(Recorder& recorder);

  /// Where the steps are to be counted.
  output::Tallies& tallies() { return tallies_; }

  /// When the job wrote the end of what has just been read from `file`.
  [[nodiscard]] Time time_of_writing(int file) const;
  /// The same for a file that was last modified then.
  [[nodiscard]] Time plausible(Time modified) const;

  /// All that the job had written by `now` has been read. Records a milestone, if there is one and it is due.
  void on_caught_up(Instant now);

  void on_pause() { pace_.on_pause(); }

  [[nodiscard]] Duration interval(Instant now) const { return milestone_interval(now - started_); }

 private:
  Recorder& recorder_;
  output::Tallies tallies_;
  output::Pace pace_;
  Instant started_;
  Instant next_milestone_;
  Instant caught_up_at_;
};

}  // namespace gpuherd::keeper
