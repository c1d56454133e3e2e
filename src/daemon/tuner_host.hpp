#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>

#include "base/home.hpp"
#include "base/loop.hpp"
#include "core/events.hpp"

namespace gpuherd::daemon {

/// Runs the Python process that hosts a sweep's NNI tuner or assessor, for as long as the sweep is live.
/// That process is an ordinary client, and exits when it loses the daemon; the next daemon starts another.
class TunerHosts {
 public:
  TunerHosts(Loop& loop, Home home, std::function<void(core::Event)> sink)
      : loop_(loop), home_(std::move(home)), sink_(std::move(sink)) {}
  /// Ends those that still run.
  ~TunerHosts();

  /// Does nothing if the sweep has one. A host that cannot start, or ends early, fails the sweep.
  void start(const core::Sweep& sweep);
  /// The sweep has ended. Its host has a little time to exit by itself.
  void release(core::SweepId sweep);

 private:
  struct Host {
    explicit Host(Loop& loop) : deadline(loop) {}

    std::optional<core::SweepId> sweep;  ///< Until it is released.
    std::optional<FdWatch> channel;
    Timer deadline;
  };

  Status launch(const core::Sweep& sweep);
  void collect(pid_t supervisor);

  Loop& loop_;
  Home home_;
  std::function<void(core::Event)> sink_;
  std::map<pid_t, Host> hosts_;  ///< By their supervisors.
};

}  // namespace gpuherd::daemon
