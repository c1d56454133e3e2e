#pragma once

#include <functional>
#include <memory>

#include "base/loop.hpp"
#include "gpu/snapshot.hpp"

// A call into the driver can hang beyond SIGKILL, so a child process makes them all.

namespace gpuherd::gpu {

/// How long the driver may take over one snapshot before it counts as stalled.
constexpr Duration stall_after = 5s;

/// The least time between two starts of the child. A request that comes sooner waits for it.
constexpr Duration restart_interval = 1s;

/// The child's main, for `gpuherd --role=sampler`. It answers requests on `role_channel`, sleeps
/// between them, and returns when the channel closes.
int run_sampler();

/// The daemon's side. It never blocks, and never wakes the loop unless a request is open.
///
/// The child starts with the first request, and dies with the thread that made that request. One
/// that stalls is waited for and never replaced, so processes cannot pile up behind a hung driver.
class Sampler {
 public:
  struct Handlers {
    std::function<void(Snapshot)> on_snapshot;
    /// Called once when a request has had no answer for `stall_after`. The answer may still come.
    std::function<void()> on_stall;
  };

  Sampler(Loop& loop, Handlers handlers);
  /// Kills the child, without waiting for it.
  ~Sampler();

  /// Asks for one snapshot. Exactly one `on_snapshot` answers, never from inside this call, and
  /// only then may the caller ask again. If the child dies, the answer is `failed` with the cause.
  void request();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuherd::gpu
