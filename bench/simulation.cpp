#include "simulation.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/overloaded.hpp"
#include "core/scheduler.hpp"
#include "core/sweep_spec.hpp"

namespace gpuherd::bench {
namespace {

using namespace core;
using Seconds = std::chrono::duration<double>;

constexpr Bytes card_size = 16_GiB;
constexpr double noise = 0.05;
constexpr Duration sample_interval = 10s;

class Simulation {
 public:
  Simulation(const PairTable& table, const Workload& jobs, const Conditions& conditions)
      : table_(table), jobs_(jobs), conditions_(conditions), random_(conditions.seed) {}

  double run() {
    submit();
    // A scheduler that leaves jobs in a pair that does not run would never finish.
    const Seconds give_up(job_seconds * static_cast<double>(jobs_.size()));
    for (settle(); finished_ < jobs_.size() && elapsed_ < give_up; settle()) advance();
    return Seconds(elapsed_).count();
  }

 private:
  struct Process {
    std::size_t type = 0;
    int gpu = 0;
    bool suspended = false;
    double speed = 0;  ///< Now, over its speed alone.
    double done = 0;   ///< In seconds of work alone.
    double since_showing = 0;
    double done_at_showing = 0;
    double steps_shown = 0;
  };

  [[nodiscard]] Moment now() const { return {Time(elapsed_), Instant(elapsed_)}; }

  void submit() {
    const auto context = std::make_shared<const Context>(Context{.folder = "/work"});
    const Request request{.needs = {.gpus = 1, .vram = {.kind = Vram::Kind::automatic}}};
    event::Admitted admitted;
    if (conditions_.as_sweep) {
      const SweepSpec spec{
          .command = {"train"}, .metric = {.name = "loss"}, .request = request, .trials = std::ssize(jobs_)};
      admitted.sweeps.emplace_back(new_sweep(spec, context, true, now().wall)).id = SweepId{1};
    } else {
      for (const std::size_t type : jobs_) {
        admitted.jobs.push_back({.id = scheduler_.new_job_id(),
                                 .command = {"train", table_.types[type].model, table_.types[type].batch},
                                 .request = request,
                                 .context = context});
      }
    }
    events_.emplace_back(std::move(admitted));
  }

  void settle() {
    do {
      for (; !events_.empty(); events_.pop_front()) handle(std::move(events_.front()));
      handle(event::Tick{});
    } while (!events_.empty());
  }

  void handle(Event event) {
    for (Effect& effect : scheduler_.handle(std::move(event), now())) {
      match(
          effect,  //
          [&](effect::Start& start) {
            // Either way, ids are given in the order of the queue.
            const std::size_t type = jobs_[static_cast<std::size_t>(number(start.job.id)) - 1];
            processes_[start.job.id] = {type, start.job.attempts.back().gpus[0].index};
          },
          [&](effect::Suspend& order) { processes_.at(order.job).suspended = order.suspended; },
          [&](effect::Read&) { events_.emplace_back(event::Read{reading()}); },
          [&](effect::Ask& ask) {
            events_.emplace_back(event::Proposed{ask.sweep, params_of_trial(ask.number)});
          },
          [&](effect::AddTrial& add) { events_.emplace_back(event::TrialStored{std::move(add.job)}); },
          [&](effect::Recall& wanted) { events_.emplace_back(event::Recalled{wanted.family}); },
          [](auto&) {});
    }
  }

  [[nodiscard]] std::string params_of_trial(int trial) const {
    const PairTable::Type& type = table_.types[jobs_[static_cast<std::size_t>(trial)]];
    return strfmt(R"({{"model": "{}"{}}})", type.model,
                  type.batch.empty() ? "" : R"(, "batch": )" + type.batch);
  }

  [[nodiscard]] Reading reading() const {
    Reading reading{.driver = {DriverState::ok}};
    for (int index = 0; index < gpu_count; ++index) {
      reading.cards.push_back({.index = index,
                               .uuid = strfmt("GPU-{}", index),
                               .capacity = card_size,
                               .used = Bytes{},
                               .utilization = 0,
                               .processes = std::vector<GpuProcess>()});
    }
    for (const auto& [id, process] : processes_) {
      CardReading& card = reading.cards[static_cast<std::size_t>(process.gpu)];
      card.processes->push_back(
          {.pid = static_cast<int>(number(id)), .memory = conditions_.memory, .job = id});
      *card.used += conditions_.memory;
      card.utilization = 100;
    }
    return reading;
  }

  /// The table has no groups of three or more. They are made no better than pairs that take turns, with
  /// each job as slow as beside its worst neighbour.
  [[nodiscard]] double speed_of(const Process& process) const {
    if (process.suspended) return 0;
    double kept = 1;
    int running = 1;
    for (const auto& [id, other] : processes_) {
      if (&other == &process || other.gpu != process.gpu || other.suspended) continue;
      kept = std::min(kept, table_.kept[process.type][other.type]);
      ++running;
    }
    return kept * std::min(1.0, 2.0 / running);
  }

  /// Moves the clock to the next thing that happens.
  void advance() {
    double seconds = Seconds(scheduler_.next_wake().value() - now().steady).count();
    for (auto& [id, process] : processes_) {
      process.speed = speed_of(process);
      if (process.speed > 0) seconds = std::min(seconds, (job_seconds - process.done) / process.speed);
      if (!process.suspended && conditions_.period)
        seconds = std::min(seconds, *conditions_.period - process.since_showing);
    }
    const Duration step = std::chrono::ceil<Duration>(Seconds(seconds));
    elapsed_ += step;

    for (auto next = processes_.begin(); next != processes_.end();) {
      auto& [id, process] = *next;
      process.done += process.speed * Seconds(step).count();
      if (!process.suspended) process.since_showing += Seconds(step).count();
      if (process.done < job_seconds) {
        if (conditions_.period && process.since_showing >= *conditions_.period) show_progress(id, process);
        ++next;
        continue;
      }
      events_.emplace_back(event::Reported{id, {.objective = 1.0}});
      events_.emplace_back(event::Ended{id, {.at = now().wall, .how = Exit{.code = 0}}});
      ++finished_;
      next = processes_.erase(next);
    }
  }

  /// As a progress bar's count of whole steps, with a trial's objective beside the first.
  void show_progress(JobId id, Process& process) {
    const double steps = (process.done - process.done_at_showing) * table_.types[process.type].rate;
    const double before = std::floor(process.steps_shown);
    process.steps_shown += steps * std::normal_distribution(1.0, noise)(random_);
    process.done_at_showing = process.done;
    process.since_showing = 0;
    if (std::floor(process.steps_shown) == before) return;
    if (before == 0 && conditions_.as_sweep) events_.emplace_back(event::Reported{id, {.objective = 1.0}});
    events_.emplace_back(
        event::Progressed{id, {.count = static_cast<std::int64_t>(process.steps_shown), .at = now().wall}});
  }

  const PairTable& table_;
  const Workload& jobs_;
  const Conditions& conditions_;
  std::mt19937_64 random_;
  Scheduler scheduler_{{.cpus = 32, .mem = 256_GiB, .sample_interval = sample_interval}};
  Duration elapsed_{};
  std::deque<Event> events_;
  std::map<JobId, Process> processes_;
  std::size_t finished_ = 0;
};

}  // namespace

double scheduled_makespan(const PairTable& table, const Workload& jobs, const Conditions& conditions) {
  return Simulation(table, jobs, conditions).run();
}

}  // namespace gpuherd::bench
