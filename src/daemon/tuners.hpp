#pragma once

#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "core/effects.hpp"
#include "core/events.hpp"
#include "store/worker.hpp"

namespace gpuherd::daemon {

/// Answers the scheduler's `Ask` effects with the native samplers, on a thread of their own so that a
/// slow one never delays the queue. A sampler holds nothing that is not in the store: it is rebuilt
/// from its sweep's trials when first asked.
class Tuners {
 public:
  Tuners(Loop& loop, store::Worker& store, std::function<void(core::Event)> sink);
  ~Tuners();

  void ask(const core::Sweep& sweep, int number);
  void tell(const core::effect::Tell& result);
  /// The sweep has ended. Answers that are still on their way are dropped.
  void close(core::SweepId sweep) { tuners_.erase(sweep); }

 private:
  struct Tuner;

  void load(const core::Sweep& sweep, const std::shared_ptr<Tuner>& tuner);
  void hand_over(Tuner& tuner, std::function<void()> step);
  void answer(core::SweepId sweep, const std::shared_ptr<Tuner>& from, core::Event event);

  Loop& loop_;
  store::Worker& store_;
  std::function<void(core::Event)> sink_;
  std::map<core::SweepId, std::shared_ptr<Tuner>> tuners_;
  WorkQueue<std::function<void()>> steps_;
  std::thread thread_;
};

}  // namespace gpuherd::daemon
