#pragma once

#include <vector>

#include "base/time.hpp"
#include "keeper/processes.hpp"
#include "keeper/record.hpp"

namespace gpuherd::keeper {

/// Ends a job's processes: SIGTERM to all that exist now, and after the grace time SIGKILL to all that
/// exist then. A helper that the job starts in order to save its work is thus left alone until the
/// grace is over. It never waits; its owner knows when nothing is left.
class Ending {
 public:
  /// Sends the SIGTERM.
  Ending(Census census, Duration grace);

  /// Who was sent the SIGTERM, oldest first.
  [[nodiscard]] const std::vector<Process>& asked() const { return asked_; }

  /// Sends SIGKILL if that is due. Returns when to call it again.
  Instant press(Instant now);
  [[nodiscard]] bool has_killed() const { return has_killed_; }

 private:
  std::vector<Process> signal_all(int signal) const;

  Census census_;
  std::vector<Process> asked_;
  Instant next_kill_;
  Duration kill_interval_ = 10ms;
  bool has_killed_ = false;
};

/// Ends the processes that wear `mark`, and returns those that it found, once none is left. They are not
/// the caller's children, so it can only look.
std::vector<Process> end_marked(Mark mark, Duration grace);

/// Notes in `clean` that `processes` outlived the job's main one.
void note_leftovers(const std::vector<Process>& processes, Clean& clean);

}  // namespace gpuherd::keeper
