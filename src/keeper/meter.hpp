#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/time.hpp"
#include "keeper/processes.hpp"
#include "keeper/record.hpp"
#include "keeper/recorder.hpp"

namespace gpuherd::keeper {

/// Measures what a job's processes take of the host, and records it. For a job that is over within
/// milliseconds it reads nothing.
class Meter {
 public:
  /// The job starts now.
  Meter(Census census, std::optional<Bytes> limit, Recorder& recorder);

  /// For a job outside the caller's cgroup, whose count of kills for memory would miss it.
  void count_kills_machine_wide();

  /// Measures if that is due. Returns when to call it again.
  Instant look(Instant now);
  [[nodiscard]] bool past_limit() const { return past_limit_; }

  /// Takes in what `wait4` told of a process that has ended.
  void on_reaped(const rusage& usage);
  /// The job goes on after a suspension, which is not to count toward the time that it had for working.
  void on_pause(Duration length);

  /// Gives `clean` the totals. For `foreign_sigkill`, see KillEvidence.
  void finish(bool foreign_sigkill, Clean& clean) const;

 private:
  void measure(Instant now);
  Bytes measure_ram(const std::vector<Process>& processes, Bytes of_interest);
  void record_usage(const std::vector<Process>& processes, Bytes ram, Instant now);

  Census census_;
  std::optional<Bytes> limit_;
  Recorder& recorder_;
  Instant started_;
  Instant next_check_;  ///< Of the limit.
  Instant next_usage_;
  bool past_limit_ = false;

  Bytes peak_;
  Bytes largest_rss_;  ///< Of one process, at its own peak and with its mapped files.
  Bytes largest_files_;

  Duration reaped_cpu_{};
  Instant cpu_read_at_;
  Duration cpu_{};                       ///< Of all processes, at that time.
  std::map<pid_t, Duration> demand_of_;  ///< Each one's time on a core, and in line for one.
  std::optional<Usage> recorded_;

  std::string oom_counter_;
  std::optional<std::int64_t> oom_kills_;
};

}  // namespace gpuherd::keeper
