#include "daemon/waiters.hpp"

namespace gpuherd::daemon {

void Waiters::add(std::set<Target> targets, Duration timeout, Loop::Callback callback) {
  const auto waiter = waiters_.emplace(waiters_.end(), loop_);
  waiter->targets = std::move(targets);
  waiter->wake = [this, waiter, callback = std::move(callback)] {
    waiters_.erase(waiter);
    callback();
  };
  waiter->timer.after(waiter->targets.empty() ? Duration() : timeout, waiter->wake);
}

void Waiters::ended(Target target) {
  for (Waiter& waiter : waiters_) {
    if (waiter.targets.erase(target) > 0 && waiter.targets.empty()) waiter.timer.after({}, waiter.wake);
  }
}

}  // namespace gpuherd::daemon
