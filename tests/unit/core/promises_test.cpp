#include <algorithm>
#include <csignal>
#include <random>

#include <gmock/gmock.h>

#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using Part = World::Part;

constexpr int gpus = 3;
constexpr std::array parts{Part::driver, Part::executor, Part::store, Part::tuner};

/// Does random things to a world, which checks the scheduler's promises after every event.
class Chaos {
 public:
  explicit Chaos(std::uint32_t seed) : bits_(seed), mostly_auto_(seed % 2 == 1) {
    world_.card(2).exclusive = one_in(3);
    world_.tuner = [this, proposing = world_.tuner](const effect::Ask& ask) -> Event {
      if (one_in(30)) return event::Exhausted{ask.sweep};
      if (one_in(30)) return event::TunerFailed{ask.sweep, "it crashed"};
      return proposing(ask);
    };
    world_.script = [this](const Job& job) -> std::optional<Script> {
      if (job.request->needs.vram.kind != Vram::Kind::automatic || one_in(5)) return std::nullopt;
      return Script{.memory = {(1_GiB).count * (2 + below(2))},
                    .milestones = 20 + below(20),
                    .interval = 200ms,
                    .load = job.request->name == "light.py" ? 20 : 100};
    };
    world_.speed = [](const Job& job, const auto& others) {
      return job.request->name == "heavy.py" ? 0.7 / static_cast<double>(others.size() + 1) : 0.9;
    };
  }

  void step() {
    // Footprints are learned, and companies measured, only while jobs are left in peace for a while.
    if (mostly_auto_ && one_in(3)) return world_.pass(1ms * below(2500));
    if (one_in(50)) return restart();
    const int roll = below(100);
    if (roll < 14) return submit_job();
    if (roll < 17) return submit_sweep();
    if (roll < 45) return move_a_running_job();
    if (roll < 57) return meddle_with_a_job();
    if (roll < 65) return meddle_with_a_sweep();
    if (roll < 73) return change_a_card();
    if (roll < 90) return upset_a_part();
    world_.pass(1ms * below(2500));
  }

  /// Mends the world and lets every job finish, after which no work may be left.
  void drain() {
    for (int index = 0; index < gpus; ++index) world_.card(index) = empty_card(index);
    for (const Part part : parts) world_.release(part);
    world_.happen(event::StorageChanged{});
    const Scheduler& scheduler = world_.scheduler();
    for (const SweepId id : sweeps_) {
      if (scheduler.sweep(id) != nullptr) world_.resume(id);
    }
    for (const JobId id : live_jobs()) world_.resume(id);

    // Each refusal that is still to come costs a second.
    for (int idle_seconds = 0; idle_seconds < 60 && !scheduler.jobs().empty();) {
      if (const std::vector<JobId> running = world_.running(); !running.empty()) {
        world_.exit_with_result(running[0], 0.5);
      } else {
        world_.pass(1s);
        ++idle_seconds;
      }
    }
    for (const JobId id : live_jobs()) ADD_FAILURE() << "job " << number(id) << " still " << world_.why(id);
    for (const Sweep* sweep : scheduler.sweeps()) ADD_FAILURE() << scheduler.status_of(sweep->id);
    world_.pass(1s);
    EXPECT_EQ(scheduler.next_wake(), std::nullopt);
  }

  [[nodiscard]] const World& world() const { return world_; }

 private:
  // The standard's distributions differ between libraries, and a seed must mean the same everywhere.
  int below(std::size_t limit) { return static_cast<int>(bits_() % limit); }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  std::string from_one_to(std::size_t most) { return std::to_string(1 + below(most)); }

  template <typename Items>
  auto any_of(const Items& items) {
    return items[bits_() % items.size()];
  }

  std::vector<JobId> live_jobs() const {
    std::vector<JobId> ids;
    for (const Job* job : world_.scheduler().jobs()) ids.push_back(job->id);
    return ids;
  }

  Options auto_options() {
    Options options{{"vram", "auto"},
                    {"gpus", one_in(10) ? "2" : "1"},
                    {"name", any_of(std::array{"light.py", "heavy.py", "train.py"})}};
    if (one_in(8)) options.emplace_back("priority", from_one_to(3));
    if (one_in(8)) options.emplace_back("idle_timeout", "3s");
    return options;
  }

  Options options() {
    if (mostly_auto_ ? !one_in(8) : one_in(5)) return auto_options();
    Options options{{"gpus", std::to_string(any_of(std::array{0, 1, 1, 1, 2}))}};
    if (one_in(2)) options.emplace_back("vram", one_in(4) ? "40%" : from_one_to(16) + "G");
    if (one_in(6)) options.emplace_back("gpu_ids", one_in(2) ? "0,1" : "1,2");
    if (one_in(4)) options.emplace_back("use_busy_gpus", "true");
    if (one_in(4)) options.emplace_back("cpus", from_one_to(8));
    if (one_in(6)) options.emplace_back("mem", from_one_to(64) + "G");
    if (one_in(3)) options.emplace_back("retries", from_one_to(2));
    if (one_in(4)) options.emplace_back("priority", from_one_to(3));
    return options;
  }

  Options options_with_dependency() {
    Options all = options();
    if (!jobs_.empty() && one_in(5)) all.emplace_back("after", to_string(any_of(jobs_)));
    if (!jobs_.empty() && one_in(8)) all.emplace_back("after_any", to_string(any_of(jobs_)));
    if (one_in(3)) all.emplace_back("preemptible", "true");
    if (one_in(2)) all.emplace_back("warn_signal", "USR1@60s");
    return all;
  }

  void submit_job() { jobs_.push_back(world_.submit(options_with_dependency(), one_in(10) ? "socket" : "")); }

  void submit_sweep() {
    const int trials = 1 + below(8);
    SweepSpec spec = sweep_with(trials, options_with_dependency());
    if (one_in(2)) spec.concurrency = 1 + below(3);
    if (one_in(4)) spec.trials_per_gpu = 1 + below(2);
    if (one_in(6)) spec.max_duration = 5s;
    sweeps_.push_back(world_.submit(spec));
  }

  void move_a_running_job() {
    if (world_.running().empty()) return;
    const JobId id = any_of(world_.running());
    if (world_.job(id).attempts.back().preempted_by && one_in(2))
      return world_.end(id, {.how = Exit{.code = 0}, .stopped = StopCause::asked, .warned = true});
    switch (below(14)) {
      case 0: return world_.exit(id, 1);
      case 1: return world_.exit(id);
      case 2: return world_.end(id, {.how = Lost::keeper_killed});
      case 3: return world_.end(id, {.how = Exit{.signal = SIGTERM}, .stopped = StopCause::timeout});
      case 4:
      case 5: return world_.allocate(id, {(1_GiB).count * below(7)});
      case 6:
      case 7: return world_.end(id, out_of_memory(id));
      case 8: return world_.change_series(id);
      case 9: return world_.report(id, below(100));
      default: return world_.exit_with_result(id, below(100));
    }
  }

  Outcome out_of_memory(JobId id) {
    Outcome outcome{.how = Exit{.code = one_in(4) ? 0 : 1}, .met_gpu_oom = one_in(2)};
    if (outcome.met_gpu_oom) outcome.complaint = {Complaint::Kind::gpu_memory, "CUDA out of memory"};
    if (one_in(2)) outcome.cap = {3_GiB, 1, CapRecord::Failure{8_GiB, 3_GiB, world_.limit(id), true}};
    return outcome;
  }

  void restart() {
    world_.restart([&] {
      while (one_in(2)) move_a_running_job();
    });
  }

  void meddle_with_a_job() {
    if (live_jobs().empty()) return;
    const JobId id = any_of(live_jobs());
    switch (below(6)) {
      case 0: return world_.cancel(id);
      case 1: return world_.pause(id);
      case 2: return world_.resume(id);
      case 3: return change_request(id);
      case 4: return world_.happen(event::Interrupt{id, {JobState::pruned, "It trails."}});
      default: return retry_one_of(jobs_);
    }
  }

  void change_request(JobId id) {
    // The UUIDs that its request may hold are refused while their card is missing.
    for (int index = 0; index < gpus; ++index) {
      if (world_.scheduler().machine().resources().card(empty_card(index).uuid) == nullptr) return;
    }
    world_.set(id, options());
  }

  void meddle_with_a_sweep() {
    if (sweeps_.empty()) return;
    const SweepId id = any_of(sweeps_);
    switch (below(7)) {
      case 0: return world_.cancel(id);
      case 1: return world_.pause(id);
      case 2: return world_.resume(id);
      case 3: return world_.set(id, {{"trials", from_one_to(10)}});
      case 4: return world_.set(id, {{"concurrency", from_one_to(4)}});
      case 5: return world_.happen(event::Proposed{id, "{}"});
      default: return retry_one_of(world_.trials(id));
    }
  }

  void retry_one_of(const std::vector<JobId>& ids) {
    if (ids.empty()) return;
    if (const JobId id = any_of(ids); has_ended(world_.state(id))) world_.retry(id);
  }

  void change_a_card() {
    CardReading& card = world_.card(below(gpus));
    card.fault = one_in(5) ? std::optional("it is lost") : std::nullopt;
    card.uuid = card.fault && one_in(2) ? "" : empty_card(card.index).uuid;
    card.processes->clear();
    if (one_in(2)) card.processes->push_back(stranger(42, {(1_GiB).count * below(12)}, card.index * 15));
  }

  void upset_a_part() {
    switch (below(12)) {
      case 0: return world_.stall_driver();
      case 1: return world_.refuse_next_start({one_in(2) ? std::optional("no room") : std::nullopt});
      case 2:
        return world_.happen(event::StorageChanged{one_in(4) ? std::optional("no room") : std::nullopt});
      case 3:
      case 4: return world_.hold(any_of(parts));
      default: return world_.release(any_of(parts));
    }
  }

  std::mt19937 bits_;
  bool mostly_auto_;
  World world_{{.gpus = gpus}};
  std::vector<JobId> jobs_;
  std::vector<SweepId> sweeps_;
};

// `--gtest_shuffle --gtest_repeat=N` goes through further seeds.
TEST(Promises, HoldWhateverHappensAndAllWorkEnds) {
  constexpr int runs = 20;
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * runs : 0;
  int suspensions = 0;
  int preemptions = 0;
  for (int seed = first; seed < first + runs && !HasFailure(); ++seed) {
    SCOPED_TRACE(strfmt("seed {}", seed));
    EXPECT_NO_THROW({
      Chaos chaos(static_cast<std::uint32_t>(seed));
      for (int step = 0; step < 200 && !HasFailure(); ++step) chaos.step();
      chaos.drain();
      suspensions += chaos.world().suspensions();
      preemptions += chaos.world().preemptions();
    });
  }
  EXPECT_GT(suspensions, 0) << "no history came to sharing by throughput";
  EXPECT_GT(preemptions, 0) << "no history came to a preemption";
}

}  // namespace
}  // namespace gpuherd::core
