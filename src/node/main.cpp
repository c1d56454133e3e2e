#include "node/main.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.hpp"
#include "base/kernel.hpp"
#include "base/process.hpp"
#include "node/attempt.hpp"

namespace gpuherd::node {
namespace {

/// For terms that a lagging file system has yet to show. They say how long to wait for anything else.
constexpr Duration patience_for_terms = 30s;
/// For a job to start and its record to be closed.
constexpr Duration turnaround = 2s;
/// Between readings, while the driver frees what the last job held.
constexpr Duration release_interval = 50ms;

/// A trial's successor is drawn once its result is in, so an order is likeliest just after an end.
Duration pause_after(Duration idle) { return std::clamp<Duration>(idle / 20, 10ms, 250ms); }

Result<exec::Terms> await_terms(const Counter& counter, Signals& signals) {
  for (const Instant began = steady_now();; signals.wait(steady_now() + pause_after(steady_now() - began))) {
    Result<exec::Terms> terms = counter.read_terms();
    if (terms) return terms;
    if (steady_now() - began >= patience_for_terms || signals.evicted())
      return failure("{}. The state folder must be on a file system that this node shares",
                     terms.error().message);
  }
}

/// An allocation's life: one order, or with reuse one after another.
class Shift {
 public:
  explicit Shift(const Station& station) : station_(station) {}

  Status work() {
    while (std::optional<Task> task = GPUHERD_TRY(await_task())) {
      const Instant began = steady_now();
      GPUHERD_TRY(run_attempt(station_, *std::move(task)));
      // A card that has failed would fail every later job too.
      if (!station_.terms.reuse || station_.lookout.sightings().fault) break;
      longest_ = std::max(longest_.value_or(Duration{}), steady_now() - began);
      while (!station_.signals.evicted() && station_.lookout.finds_remains())
        station_.signals.wait(steady_now() + release_interval);
    }
    return {};
  }

 private:
  /// Nothing once the allocation is to be given back. A failure may be the file system's lag, and counts
  /// only if it lasts.
  Result<std::optional<Task>> await_task() {
    const Instant began = steady_now();
    for (Duration pause{};; pause = pause_after(steady_now() - began)) {
      station_.signals.wait(steady_now() + pause);
      if (station_.signals.evicted()) return std::optional<Task>();
      Result<std::optional<Task>> task = find_task();
      if ((task && *task) || is_over_ || steady_now() - began >= station_.terms.max_idle) return task;
    }
  }

  Result<std::optional<Task>> find_task() {
    Result<std::optional<Task>> task = std::optional<Task>();
    if (station_.allocation.restarted && !longest_) task = station_.counter.resume();
    if (!task || *task) return task;

    const std::optional<std::vector<exec::Ticket>> tickets = GPUHERD_TRY(station_.counter.waiting());
    is_over_ = !tickets;
    if (is_over_) return task;
    for (const exec::Ticket& ticket : *tickets) {
      // Before it is taken, so that an order that this node cannot read is left for one that can.
      Result<core::Job> job = station_.counter.read_order(ticket);
      is_over_ = job && !has_time_for(*job);
      if (is_over_) return std::optional<Task>();
      task = job ? station_.counter.take(ticket, *std::move(job)) : job.error();
      if (task && *task) break;
    }
    return task;
  }

  /// The first order is always taken, since no other allocation would have more time for it.
  bool has_time_for(const core::Job& job) {
    if (!longest_) return true;
    if (!end_) end_ = station_.allocation.find_end(station_.terms.lifetime);
    const Duration need = job.request->time ? *job.request->time + station_.terms.kill_grace : 2 * *longest_;
    return steady_now() + need + turnaround <= *end_;
  }

  const Station& station_;
  bool is_over_ = false;
  std::optional<Duration> longest_;  ///< Of the attempts that it has run.
  std::optional<Instant> end_;
};

Status serve(const std::string& folder, Signals& signals) {
  GPUHERD_TRY(require_kernel());
  const Allocation allocation = GPUHERD_TRY(Allocation::of_this_process());
  const std::optional<exec::MailRoom> room = exec::MailRoom::around(folder);
  if (!room) return failure("{} is not a mailbox", folder);
  const Counter counter(*room, folder, allocation);
  const exec::Terms terms = GPUHERD_TRY(await_terms(counter, signals));

  Lookout lookout(terms.idle_after);
  const Station station{allocation, terms, counter, signals, lookout};
  GPUHERD_TRY(Shift(station).work());
  if (terms.reuse && !signals.evicted()) counter.depart();
  return {};
}

}  // namespace

int run_node(const std::string& folder) {
  name_process("gpuherd-node");
  Result<Signals> signals = Signals::open();
  const Status served = signals ? serve(folder, *signals) : signals.error();
  if (served) return signals->evicted() ? 128 + SIGTERM : 0;
  (void)write_all(STDERR_FILENO, strfmt("gpuherd: {}\n", served.error().message));
  return 1;
}

}  // namespace gpuherd::node
