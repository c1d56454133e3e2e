#pragma once

#include <functional>
#include <vector>

#include "exec/executor.hpp"
#include "gpu/sampler.hpp"

namespace gpuherd::daemon {

/// Turns the sampler's snapshots into the scheduler's readings.
class Readings {
 public:
  /// `sink` must hand an event to the scheduler before it returns.
  Readings(Loop& loop, const exec::Executor& executor, std::function<void(core::Event)> sink);

  void begin();

  /// Calls back once the next reading to begin has been taken in, or the driver has stalled.
  void after_next(Loop::Callback callback) { awaiting_next_.push_back(std::move(callback)); }

 private:
  void take(const gpu::Snapshot& snapshot);
  void stall();

  const exec::Executor& executor_;
  std::function<void(core::Event)> sink_;
  std::vector<Loop::Callback> awaiting_this_;
  std::vector<Loop::Callback> awaiting_next_;
  gpu::Sampler sampler_;
};

}  // namespace gpuherd::daemon
