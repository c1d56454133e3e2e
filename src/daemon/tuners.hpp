#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "core/effects.hpp"
#include "core/events.hpp"
#include "keeper/spool.hpp"
#include "store/worker.hpp"

namespace gpuherd::core {
class Study;
}

namespace gpuherd::daemon {

/// Runs a `core::Study` for each live sweep, each on a thread of its own, so that a slow suggestion
/// delays neither the queue nor another sweep. A study is rebuilt from the store when it is first needed.
class Tuners {
 public:
  Tuners(Loop& loop, store::Worker& store, keeper::Spool spool, std::function<void(core::Event)> sink);
  ~Tuners();

  void ask(const core::Sweep& sweep, int number);
  void tell(const core::Sweep& sweep, core::Job trial);
  void follow(const core::Sweep& sweep, core::effect::Follow reports);
  void change_space(const core::Sweep& sweep);
  /// The sweep has ended. Answers that are still on their way are dropped.
  void close(core::SweepId sweep);

 private:
  struct Tuner;
  using Step = std::function<std::optional<core::Event>(core::Study&)>;

  void hand_over(const core::Sweep& sweep, Step step);
  void load(const core::Sweep& sweep, const std::shared_ptr<Tuner>& tuner);
  void work(const core::Sweep& sweep, const std::shared_ptr<Tuner>& tuner);

  Loop& loop_;
  store::Worker& store_;
  keeper::Spool spool_;
  std::function<void(core::Event)> sink_;
  std::map<core::SweepId, std::shared_ptr<Tuner>> open_;
  std::set<std::shared_ptr<Tuner>>
      working_;  ///< Those with a thread, which may outlast their sweep a little.
};

}  // namespace gpuherd::daemon
