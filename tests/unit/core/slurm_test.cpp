#include <deque>
#include <random>

#include <gmock/gmock.h>

#include "core/queue.hpp"
#include "core/slurm_options.hpp"
#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using State = SlurmEnd::State;
using Why = event::Returned::Why;

/// A scheduler on a login node with one core, and a store, a tuner and a Slurm executor that answer it.
class Cluster {
 public:
  struct Order {
    HandOver hand_over;
    int attempt = 0;  ///< The one that runs, or else the next.
    bool running = false;
    bool withdrawing = false;
    bool stopping = false;
  };

  JobId submit(Options options = {}) {
    options.emplace_back("executor", "slurm");
    Request request = request_with(options);
    EXPECT_TRUE(fit_to_executor(request, {}));
    const Job job{
        .id = scheduler_.new_job_id(), .command = {"train"}, .request = request, .context = context_};
    jobs[job.id] = job;
    happen(event::Admitted{.jobs = {job}});
    return job.id;
  }

  void sweep(int trials, int concurrency, Options options = {}) {
    options.emplace_back("executor", "slurm");
    SweepSpec spec = sweep_with(trials, options);
    spec.concurrency = concurrency;
    EXPECT_TRUE(fit_to_executor(spec, {}));
    Sweep sweep = new_sweep(std::move(spec), context_, true, now_.wall);
    sweep.id = SweepId{1};
    happen(event::Admitted{.sweeps = {sweep}});
  }

  void begin(JobId id) {
    Order& order = orders.at(id);
    order.running = true;
    order.withdrawing = false;
    happen(began(id));
  }

  void end(JobId id, Outcome outcome = {.how = Exit{.code = 0}}, std::optional<State> state = {}) {
    Order& order = orders.at(id);
    const int attempt = order.attempt++;
    order.running = order.stopping = false;
    outcome.at = now_.wall;
    happen(event::Reported{id, {.objective = 0.5}});
    happen(event::Ended{id, std::move(outcome), attempt,
                        state ? std::optional(SlurmEnd{*state}) : std::nullopt});
  }

  void give_back(JobId id, Why why = Why::withdrawn, std::string words = {}) {
    happen(event::Returned{id, orders.at(id).hand_over.token, why, std::move(words)});
  }

  void cancel(JobId id) { happen(event::Interrupt{id, {JobState::cancelled, "Cancelled on request."}}); }

  void restart() {
    scheduler_ =
        Scheduler({.seed = ++restarts_ << 32U, .last_job = jobs.empty() ? JobId{} : jobs.rbegin()->first});
    event::Admitted found;
    if (stored_sweep && !has_ended(stored_sweep->state)) found.sweeps.push_back(*stored_sweep);
    for (const auto& [id, job] : jobs) {
      if (!has_ended(job.state)) found.jobs.push_back(job);
    }
    for (auto& [id, order] : orders) {
      order.withdrawing = order.stopping = false;
      if (order.running) answers_.emplace_back(began(id));
      if (!order.running && accepts) answers_.emplace_back(event::Pending{id, order.hand_over.token, true});
    }
    happen(std::move(found));
  }

  void happen(Event event) {
    for (answers_.push_front(std::move(event)); !answers_.empty();) {
      Event next = std::move(answers_.front());
      answers_.pop_front();
      for (const Effect& effect : scheduler_.handle(std::move(next), now_)) carry_out(effect);
      for (const Effect& effect : scheduler_.handle(event::Tick{}, now_)) carry_out(effect);
    }
    for (const Job* live : scheduler_.jobs()) {
      const Job& stored = jobs.at(live->id);
      EXPECT_TRUE(live->state == stored.state && live->hand_over == stored.hand_over) << "it was not saved";
      EXPECT_EQ(live->hand_over.has_value(), orders.contains(live->id));
      EXPECT_TRUE(live->state != JobState::waiting || reason(live->id) != "starting") << "it is stuck";
    }
    EXPECT_FALSE(scheduler_.machine().has_jobs());
  }

  [[nodiscard]] std::vector<JobId> handed_over() const {
    std::vector<JobId> ids;
    ids.reserve(orders.size());
    for (const auto& [id, order] : orders) ids.push_back(id);
    return ids;
  }
  [[nodiscard]] std::string_view reason(JobId id) const { return reason_of(scheduler_.wait_of(id)); }
  [[nodiscard]] std::string why(JobId id) const { return message_of(scheduler_.wait_of(id)); }

  bool accepts = true;
  int submissions = 0;
  std::map<JobId, Order> orders;
  std::map<JobId, Job> jobs;
  std::optional<Sweep> stored_sweep;

 private:
  [[nodiscard]] event::Began began(JobId id) const {
    const Order& order = orders.at(id);
    return {id, order.hand_over.token, order.attempt, now_.wall, "n1", "900"};
  }

  void carry_out(const Effect& effect) {
    if (const auto* save = std::get_if<effect::SaveJob>(&effect)) {
      jobs[save->job.id] = save->job;
    } else if (const auto* saved = std::get_if<effect::SaveSweep>(&effect)) {
      stored_sweep = saved->sweep;
    } else if (const auto* ask = std::get_if<effect::Ask>(&effect)) {
      answers_.emplace_back(event::Proposed{ask->sweep, "{}"});
    } else if (const auto* add = std::get_if<effect::AddTrial>(&effect)) {
      answers_.emplace_back(event::TrialStored{jobs[add->job.id] = add->job});
    } else if (const auto* submit = std::get_if<effect::Submit>(&effect)) {
      take(submit->job);
    } else if (const auto* withdraw = std::get_if<effect::Withdraw>(&effect)) {
      orders.at(withdraw->job).withdrawing = true;
    } else if (const auto* stop = std::get_if<effect::Stop>(&effect)) {
      orders.at(stop->job).stopping = true;
    } else if (const auto* release = std::get_if<effect::Release>(&effect)) {
      EXPECT_FALSE(jobs.at(release->job).hand_over) << "released before its end was saved";
      EXPECT_EQ(orders.erase(release->job), 1);
    } else if (std::holds_alternative<effect::Start>(effect) ||
               std::holds_alternative<effect::Read>(effect)) {
      ADD_FAILURE() << "a job for Slurm has touched this machine";
    }
  }

  void take(const Job& job) {
    ++submissions;
    EXPECT_EQ(jobs.at(job.id).hand_over, job.hand_over) << "submitted before it was saved";
    EXPECT_TRUE(orders.try_emplace(job.id, Order{*job.hand_over, job.hand_over->first_attempt}).second);
    if (accepts) answers_.emplace_back(event::Pending{job.id, job.hand_over->token, true, "900", "Priority"});
  }

  Scheduler scheduler_{Scheduler::Config{}};
  std::uint64_t restarts_ = 0;
  Moment now_{Time(1'000'000h), Instant(1h)};
  std::shared_ptr<const Context> context_ = std::make_shared<const Context>();
  std::deque<Event> answers_;
};

constexpr SweepId the_sweep{1};

Outcome out_of_gpu_memory() {
  return {.how = Exit{.code = 1}, .complaint = Complaint{Complaint::Kind::gpu_memory, "CUDA out of memory"}};
}

void run_out_of_gpu_memory(Cluster& cluster, JobId id) {
  cluster.begin(id);
  cluster.happen(
      event::Sighted{id, cluster.orders.at(id).attempt, {.gpus = {{.reserved = 16_GiB, .whole = true}}}});
  cluster.end(id, out_of_gpu_memory());
}

TEST(Slurm, AJobLargerThanThisMachineWaitsWithSlurmsReasonAndThenRunsOnANode) {
  Cluster cluster;
  const JobId id = cluster.submit({{"gpus", "8"}, {"cpus", "64"}, {"mem", "1T"}});
  EXPECT_EQ(cluster.why(id), "is pending in Slurm as job 900: Priority");
  EXPECT_THAT(cluster.jobs[id].attempts, IsEmpty());
  cluster.begin(id);
  cluster.happen(event::Sighted{id, 1, {.gpus = {{.index = 3}}, .peak = 2_GiB}});
  cluster.end(id);
  const Attempt& attempt = cluster.jobs[id].attempts.at(0);
  EXPECT_EQ(cluster.jobs[id].state, JobState::succeeded);
  EXPECT_THAT(attempt.gpus, IsEmpty());
  EXPECT_EQ(attempt.node->gpus.at(0).index, 3);
  EXPECT_EQ(attempt.peak_vram, 2_GiB);
  EXPECT_THAT(cluster.orders, IsEmpty());
}

TEST(Slurm, OnlySoManyArePendingAndTheMostUrgentGoesNext) {
  Cluster cluster;
  const Options one{{"slurm_max_pending", "1"}};
  const JobId first = cluster.submit(one);
  const JobId second = cluster.submit(one);
  const JobId urgent = cluster.submit({one[0], {"priority", "1"}});
  EXPECT_EQ(cluster.reason(second), "max-pending");
  cluster.begin(first);
  EXPECT_THAT(cluster.handed_over(), ElementsAre(first, urgent));
}

TEST(Slurm, AQueuesLimitCountsPendingJobsAndItsDrainTakesThemBack) {
  Cluster cluster;
  Queues queues;
  queues.by_name["default"].max_running = 1;
  cluster.happen(event::Admitted{.queues = std::make_shared<const Queues>(queues)});
  const JobId first = cluster.submit();
  EXPECT_EQ(cluster.reason(cluster.submit()), "queue");
  queues.by_name["default"].drained = true;
  cluster.happen(event::Admitted{.queues = std::make_shared<const Queues>(queues)});
  ASSERT_TRUE(cluster.orders.at(first).withdrawing);
  cluster.give_back(first);
  EXPECT_EQ(cluster.reason(first), "drained");
}

TEST(Slurm, NoEndThatSlurmImposesIsASuccessWhateverTheExitStatus) {
  const std::vector<std::tuple<State, std::optional<Verdict>, std::string>> ends{
      {State::timeout, Verdict::timeout, "longer --time"},
      {State::cancelled, std::nullopt, "administrator"},
      {State::out_of_memory, Verdict::host_oom, "larger --mem"},
      {State::node_fail, Verdict::lost, "node n1"},
      {State::preempted, Verdict::lost, "preempted"},
      {State::boot_fail, Verdict::lost, "boot"},
      {State::deadline, Verdict::timeout, "deadline"}};
  for (const auto& [state, verdict, words] : ends) {
    Cluster cluster;
    const JobId id = cluster.submit();
    cluster.begin(id);
    cluster.end(id, {.how = Exit{.code = 0}}, state);
    EXPECT_EQ(cluster.jobs[id].state, verdict ? JobState::failed : JobState::cancelled) << words;
    EXPECT_EQ(cluster.jobs[id].verdict, verdict);
    EXPECT_THAT(cluster.jobs[id].message, HasSubstr(words));
  }
}

TEST(Slurm, ARequeuedJobWaitsUnderTheSameHandOverAndTakesItsLastResult) {
  Cluster cluster;
  const JobId id = cluster.submit();
  cluster.begin(id);
  cluster.end(id, {.how = Lost::record_gone}, State::requeued);
  EXPECT_EQ(cluster.reason(id), "slurm");
  cluster.begin(id);
  cluster.end(id);
  EXPECT_EQ(cluster.jobs[id].state, JobState::succeeded);
  EXPECT_EQ(cluster.jobs[id].retries_used, 0);
  EXPECT_EQ(cluster.submissions, 1);
}

TEST(Slurm, AttemptsThatNoDaemonSawCountAsRequeuedAndLateNewsOfThemIsIgnored) {
  Cluster cluster;
  const JobId id = cluster.submit();
  cluster.begin(id);
  cluster.orders.at(id).attempt = 3;
  cluster.restart();
  cluster.happen(event::Ended{id, {.how = Exit{.code = 1}}, 1});
  cluster.happen(event::Returned{id, "an earlier token"});
  cluster.end(id);
  EXPECT_EQ(cluster.jobs[id].state, JobState::succeeded);
  ASSERT_EQ(cluster.jobs[id].attempt(), 3);
  EXPECT_TRUE(cluster.jobs[id].attempts[0].node->requeued && cluster.jobs[id].attempts[1].node->requeued);
}

TEST(Slurm, ACancelOutlastsARestartAndStopsAJobThatANodeTookFirst) {
  Cluster cluster;
  const JobId id = cluster.submit();
  cluster.cancel(id);
  cluster.restart();
  EXPECT_EQ(cluster.reason(id), "withdrawing");
  EXPECT_TRUE(cluster.orders.at(id).withdrawing);
  cluster.begin(id);
  ASSERT_TRUE(cluster.orders.at(id).stopping);
  cluster.end(id, {.how = Exit{.signal = 15}, .stopped = StopCause::asked});
  EXPECT_EQ(cluster.jobs[id].state, JobState::cancelled);
}

TEST(Slurm, AChangedJobIsHandedOverAnewUnlessItHasBegun) {
  Cluster cluster;
  const JobId changed = cluster.submit();
  const JobId begun = cluster.submit();
  const Request larger = request_with({{"executor", "slurm"}, {"gpus", "2"}});
  cluster.happen(event::AmendJob{changed, larger});
  cluster.happen(event::AmendJob{begun, larger});
  cluster.give_back(changed);
  cluster.begin(begun);
  EXPECT_EQ(cluster.submissions, 3);
  EXPECT_EQ(*cluster.jobs[changed].request, larger);
  EXPECT_EQ(cluster.jobs[begun].request->needs.gpus, 1);
  EXPECT_THAT(cluster.jobs[begun].notes, ElementsAre(HasSubstr("earlier options")));
}

TEST(Slurm, OneRefusalEndsAllThatAskTheSameInSlurmsWords) {
  Cluster cluster;
  cluster.accepts = false;
  for (int count = 0; count < 50; ++count) cluster.submit({{"slurm_partition", "nope"}});
  const JobId other = cluster.submit();
  cluster.give_back(JobId{1}, Why::refused, "invalid partition specified: nope");
  EXPECT_EQ(cluster.submissions, 2);
  EXPECT_THAT(cluster.handed_over(), ElementsAre(other));
  EXPECT_EQ(cluster.jobs[JobId{50}].verdict, Verdict::not_started);
  EXPECT_THAT(cluster.jobs[JobId{50}].message, HasSubstr("invalid partition specified: nope"));
}

TEST(Slurm, ARefusedSweepFailsWithItsTrialSetAside) {
  Cluster cluster;
  cluster.accepts = false;
  cluster.sweep(100, 10);
  cluster.give_back(JobId{1}, Why::refused, "Invalid account");
  EXPECT_EQ(cluster.stored_sweep->state, SweepState::failed);
  EXPECT_THAT(cluster.stored_sweep->ending->message, HasSubstr("Invalid account"));
  ASSERT_EQ(cluster.jobs.size(), 1);
  EXPECT_TRUE(cluster.jobs[JobId{1}].trial->interrupted);
}

TEST(Slurm, AControllerThatIsDownIsOnlyAReasonToWait) {
  Cluster cluster;
  const JobId id = cluster.submit();
  cluster.happen(event::ControllerChanged{"Unable to contact slurm controller"});
  EXPECT_THAT(cluster.why(id), HasSubstr("Unable to contact"));
  cluster.happen(event::ControllerChanged{});
  EXPECT_EQ(cluster.reason(id), "slurm");
}

TEST(Slurm, AJobMovesUpItsGpuTypesAndIsTooBigOnlyOnTheLast) {
  Cluster cluster;
  const JobId id = cluster.submit({{"slurm_gpu_types", "t4,a100"}});
  run_out_of_gpu_memory(cluster, id);
  EXPECT_EQ(cluster.orders.at(id).hand_over.gpu_type, "a100");
  EXPECT_EQ(cluster.jobs[id].attempts[0].verdict, std::nullopt);
  run_out_of_gpu_memory(cluster, id);
  EXPECT_EQ(cluster.jobs[id].verdict, Verdict::too_big);
  EXPECT_EQ(cluster.jobs[id].retries_used, 0);
}

TEST(Slurm, ATrialIsDrawnOnlyWhenItCanBeHandedOver) {
  Cluster cluster;
  cluster.sweep(100, 3, {{"slurm_max_pending", "2"}});
  EXPECT_EQ(cluster.jobs.size(), 2);
  cluster.begin(JobId{1});
  cluster.begin(JobId{2});
  EXPECT_EQ(cluster.jobs.size(), 3);
}

TEST(Slurm, APoolHasSpareTrialsButOneOutsideItWaitsForThemToGo) {
  Cluster cluster;
  cluster.sweep(100, 2, {{"slurm_reuse", "true"}, {"slurm_gpu_types", "t4,a100"}});
  ASSERT_EQ(cluster.orders.size(), 4);
  EXPECT_EQ(cluster.orders.at(JobId{4}).hand_over.at_once, 2);
  run_out_of_gpu_memory(cluster, JobId{1});
  for (const JobId id : {JobId{2}, JobId{3}}) {
    EXPECT_FALSE(cluster.orders.contains(JobId{1}));
    cluster.begin(id);
    cluster.end(id);
  }
  EXPECT_THAT(cluster.handed_over(), ElementsAre(JobId{1}, JobId{4}));
}

TEST(Slurm, OptionsThatItCannotHeedAreRefusedOnlyIfTheyAreTheJobsOwn) {
  for (const auto& option :
       Options{{"gpu_ids", "0"}, {"vram", "8G"}, {"fence", "true"}, {"image", "torch"}}) {
    Request own = request_with({{"executor", "slurm"}, option});
    Request by_default = own;
    EXPECT_FALSE(fit_to_executor(own, std::vector{option.first})) << option.first;
    EXPECT_TRUE(fit_to_executor(by_default, {}));
    EXPECT_EQ(by_default, request_with({{"executor", "slurm"}, {"gpus", "1"}}));
  }
  Request automatic = request_with({{"executor", "slurm"}, {"vram", "auto"}});
  EXPECT_TRUE(fit_to_executor(automatic, std::vector<std::string>{"vram"}));
  EXPECT_EQ(automatic.needs.vram, Vram{});
}

/// Does what a cluster might do next with one order.
void advance(Cluster& cluster, JobId id, std::mt19937& random, bool is_calm) {
  const Cluster::Order order = cluster.orders.at(id);
  const auto luck = is_calm ? 9 : random() % 10;
  const auto in_its_pool = std::ranges::count_if(cluster.orders, [&](const auto& other) {
    return other.second.running && other.second.hand_over.pool == order.hand_over.pool;
  });
  if (order.running && luck == 0) {
    cluster.end(id, {.how = Lost::record_gone}, State::requeued);
  } else if (order.running && luck == 1) {
    cluster.end(id, {.how = Lost::record_gone}, State::node_fail);
  } else if (order.running && luck == 2) {
    cluster.happen(event::Sighted{id, order.attempt, {.gpus = {{.reserved = 16_GiB, .whole = true}}}});
    cluster.end(id, out_of_gpu_memory());
  } else if (order.running) {
    cluster.end(id, {.how = Exit{.code = 0},
                     .stopped = order.stopping ? std::optional(StopCause::asked) : std::nullopt});
  } else if (order.withdrawing && luck > 2) {
    cluster.give_back(id);
  } else if (in_its_pool < order.hand_over.at_once.value_or(max_concurrency)) {
    cluster.begin(id);
  }
}

TEST(Slurm, InAnyHistoryEveryTrialEndsAndNoMoreRunThanTheConcurrency) {
  constexpr int trials = 20;
  constexpr int concurrency = 3;
  constexpr int stormy_steps = 80;
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Cluster cluster;
    cluster.sweep(trials, concurrency,
                  {{"slurm_reuse", seed % 2 == 0 ? "true" : "false"}, {"slurm_gpu_types", "s,l"}});
    for (int step = 0; step < 1000 && !has_ended(cluster.stored_sweep->state); ++step) {
      const bool is_calm = step >= stormy_steps;
      const std::vector<JobId> ids = cluster.handed_over();
      const auto luck = is_calm ? 19 : random() % 20;
      if (luck < 2 || ids.empty()) {
        cluster.happen(event::PauseSweep{the_sweep, luck == 0});
      } else if (luck == 2) {
        cluster.restart();
      } else if (luck == 3) {
        cluster.cancel(ids[random() % ids.size()]);
      } else {
        advance(cluster, ids[random() % ids.size()], random, is_calm);
      }
      EXPECT_LE(std::ranges::count_if(cluster.orders, [](const auto& order) { return order.second.running; }),
                concurrency);
    }
    EXPECT_EQ(cluster.stored_sweep->state, SweepState::finished);
    EXPECT_EQ(cluster.jobs.size(), trials);
    EXPECT_THAT(cluster.orders, IsEmpty());
  }
}

}  // namespace
}  // namespace gpuherd::core
