#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "code/manifest.hpp"
#include "core/sweep.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::daemon {

/// The logs and snapshots that nothing has used since some time. It starts with every snapshot and no log,
/// and is then told of all work. Most of it blocks on the disk.
class Litter {
 public:
  Litter(keeper::Spool spool, const std::string& snapshots_folder, Time before);

  /// Sweeps must come before jobs.
  void note(const core::Sweep& sweep);
  void note_ended(const core::Job& job);
  /// Spares the snapshot that unfinished work runs in, or was submitted from.
  void note_in_use(const core::Context& context);

  template <typename Predicate>
  void spare_snapshots(Predicate is_needed) {
    std::erase_if(snapshots_, [&](const auto& entry) { return is_needed(entry.first); });
  }
  template <typename Predicate>
  void spare_logs(Predicate is_live) {
    std::erase_if(logs_,
                  [&](const Log& log) { return is_live(log.job) || (log.sweep && is_live(*log.sweep)); });
  }

  /// Looks into the snapshots, and drops those in which only outputs are left.
  void measure();
  /// From here on no job can be queued in them.
  Status condemn() const;
  Status remove() const;

  /// In the shape of docs/http-api.md.
  [[nodiscard]] Json view() const;

 private:
  struct Log {
    core::JobId job;
    int attempt;
    std::optional<core::SweepId> sweep;
    Bytes size;
  };
  struct Snapshot {
    std::vector<core::JobId> jobs;  ///< Other than trials.
    std::optional<core::SweepId> sweep;
    code::Contents contents;
  };

  Snapshot* note_use(const core::Context& context, std::optional<Time> ended_at);

  keeper::Spool spool_;
  std::string folder_;
  Time before_;
  std::map<std::string, Snapshot> snapshots_;  ///< By place.
  std::map<core::SweepId, bool> is_old_;
  std::vector<Log> logs_;
};

}  // namespace gpuherd::daemon
