#pragma once

#include <list>
#include <set>
#include <variant>

#include "base/loop.hpp"
#include "core/ids.hpp"

namespace gpuherd::daemon {

/// What an id on the command line names.
using Target = std::variant<core::JobId, core::SweepId>;

/// The clients that are waiting for jobs and sweeps to end.
class Waiters {
 public:
  explicit Waiters(Loop& loop) : loop_(loop) {}

  /// Calls back, later, when each of `targets` has ended or `timeout` has passed.
  void add(std::set<Target> targets, Duration timeout, Loop::Callback callback);
  void ended(Target target);

 private:
  struct Waiter {
    explicit Waiter(Loop& loop) : timer(loop) {}
    std::set<Target> targets;
    Loop::Callback wake;
    Timer timer;
  };

  Loop& loop_;
  std::list<Waiter> waiters_;
};

}  // namespace gpuherd::daemon
