#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/mark.hpp"
#include "core/effects.hpp"
#include "core/events.hpp"

namespace gpuherd::exec {

/// Runs attempts somewhere. It answers with events: any number of `Reported`, `Progressed`, `Counted`,
/// `Measured`, `Recovered` and `Noted`, then one `Ended`, for each attempt that it starts or adopts. None of
/// its calls blocks.
class Executor {
 public:
  using Sink = std::function<void(core::Event)>;

  virtual ~Executor() = default;

  /// Whether it chooses a job's cards itself, as a cluster's scheduler does.
  [[nodiscard]] virtual bool picks_cards() const = 0;

  /// Starts the job's latest attempt. If that is refused, the attempt ends as `NeverRan`.
  virtual void start(const core::effect::Start& start) = 0;

  /// For each of these the last request wins, however soon after the start it comes.
  virtual void limit(const core::effect::Limit& limit) = 0;
  virtual void suspend(const core::effect::Suspend& suspend) = 0;

  /// Ends an attempt and all its processes. Asking again is harmless.
  virtual void stop(core::JobId job, int attempt) = 0;
  /// The same, after its `--warn-signal` and the time that goes with it, whatever becomes of this daemon.
  virtual void give_notice(core::JobId job, int attempt) = 0;

  /// Takes over from an earlier daemon, before anything is started. `unfinished` is what the store holds,
  /// in order of id; a job that had started without the store learning of it is made a running one.
  virtual Status adopt(std::vector<core::Job>& unfinished) = 0;

  /// The attempt's end is on disk, so a later daemon need not find it.
  virtual void retire(core::JobId job, int attempt) = 0;

  /// The running job whose processes wear `mark`.
  [[nodiscard]] virtual std::optional<core::JobId> job_wearing(Mark mark) const = 0;
};

}  // namespace gpuherd::exec
