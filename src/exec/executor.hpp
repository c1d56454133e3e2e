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
/// its calls waits for a job or a cluster.
class Executor {
 public:
  using Sink = std::function<void(core::Event)>;

  virtual ~Executor() = default;

  /// Takes over from an earlier daemon, before anything is started. `unfinished` is what the store holds,
  /// in order of id; a job that had started here without the store learning of it is made a running one.
  virtual Status adopt(std::vector<core::Job>& unfinished) = 0;

  /// One of the effects that core/effects.hpp addresses to executors, or `Retire`. The `SaveJob` of a
  /// handed-over job that is being interrupted comes too, since it tells a cancel from an early stop.
  virtual void carry_out(const core::Effect& effect) = 0;

  /// The running job whose processes on this machine wear `mark`.
  [[nodiscard]] virtual std::optional<core::JobId> job_wearing(Mark mark) const = 0;
};

}  // namespace gpuherd::exec
