#include "daemon/readings.hpp"

#include "exec/reading.hpp"

namespace gpuherd::daemon {
namespace {

void call_all(const std::vector<Loop::Callback>& callbacks) {
  for (const Loop::Callback& callback : callbacks) callback();
}

}  // namespace

Readings::Readings(Loop& loop, const exec::Executor& executor, std::function<void(core::Event)> sink)
    : executor_(executor),
      sink_(std::move(sink)),
      sampler_(loop, {.on_snapshot = [this](const gpu::Snapshot& snapshot) { take(snapshot); },
                      .on_stall = [this] { stall(); }}) {}

void Readings::begin() {
  awaiting_this_ = std::exchange(awaiting_next_, {});
  sampler_.request();
}

void Readings::take(const gpu::Snapshot& snapshot) {
  core::Reading reading =
      exec::reading_of(snapshot, [this](Mark mark) { return executor_.job_wearing(mark); });
  const std::vector<Loop::Callback> waiting = std::exchange(awaiting_this_, {});
  sink_(core::event::Read{std::move(reading)});
  call_all(waiting);
}

void Readings::stall() {
  sink_(core::event::Stalled{});
  call_all(std::exchange(awaiting_this_, {}));
  call_all(std::exchange(awaiting_next_, {}));
}

}  // namespace gpuherd::daemon
