#include "core/sweep.hpp"

#include <gmock/gmock.h>

#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Jobs = std::vector<JobId>;
using Lessons = std::vector<World::Lesson>;
using Part = World::Part;

/// One sweep on two cards. With no other job, trial N is job N + 1.
class Sweeping : public testing::Test {
 protected:
  void start(const SweepSpec& spec) { ASSERT_EQ(world.submit(spec), id); }

  void succeed(int trials) {
    for (int i = 0; i < trials; ++i) world.exit_with_result(world.running().at(0), 0.5);
  }
  void fail(int trials) {
    for (int i = 0; i < trials; ++i) world.exit(world.running().at(0), 1);
  }

  static Jobs jobs(std::initializer_list<int> numbers) {
    Jobs ids;
    for (const int number : numbers) ids.push_back(JobId{number});
    return ids;
  }
  [[nodiscard]] std::string status() const { return world.scheduler().status_of(id); }
  [[nodiscard]] const Sweep& sweep() const { return world.sweep(id); }

  /// "state: message".
  [[nodiscard]] std::string ending() const {
    return strfmt("{}: {}", sweep().state, sweep().ending ? sweep().ending->message : "");
  }

  static constexpr SweepId id{1};
  World world{{.gpus = 2}};
};

TEST_F(Sweeping, RunsItsBudgetAndTellsTheTunerEachResult) {
  SweepSpec spec = sweep_with(3);
  spec.metric.goal = Goal::maximize;
  start(spec);
  EXPECT_EQ(world.job(JobId{2}).trial->params, R"({"x":1})");
  world.exit_with_result(JobId{2}, 0.9);
  world.exit(JobId{1}, 1);
  EXPECT_EQ(status(), "1 trial at once: its last trial has started");
  world.exit_with_result(JobId{3}, 0.7);

  EXPECT_EQ(world.lessons(), (Lessons{{1, -0.9}, {0, std::nullopt}, {2, -0.7}}));
  EXPECT_EQ(ending(), "finished: Ran its budget of 3 trials.");
  EXPECT_EQ(world.scheduler().sweep(id), nullptr);
  EXPECT_EQ(world.scheduler().next_wake(), std::nullopt);
}

TEST_F(Sweeping, DrawsOnlyOneTrialAheadAndSaysWhatLimitsIt) {
  start(sweep_with(100));
  EXPECT_EQ(world.asks(), 3);
  EXPECT_EQ(status(),
            "2 trials at once: the next needs a whole GPU; GPUs 0 and 1 are held by jobs 1 and 2; "
            "it runs alone, since no run like it has yet succeeded");
}

TEST_F(Sweeping, DoesNotStarveALaterJob) {
  start(sweep_with(100));
  const JobId job = world.submit();
  succeed(2);
  EXPECT_EQ(world.state(job), JobState::running);
}

TEST_F(Sweeping, AStatedConcurrencyBoundsItInPlaceOfTheCores) {
  SweepSpec spec = sweep_with(100, {{"gpus", "0"}});
  start(spec);
  EXPECT_EQ(world.running().size(), 8);
  world.set(id, {{"concurrency", "12"}});
  EXPECT_EQ(status(), "12 of 12 trials at once: that is its concurrency");
  world.set(id, {{"concurrency", "2"}});
  succeed(11);
  EXPECT_EQ(world.running().size(), 2);
}

TEST_F(Sweeping, KeepsToItsLimitOnEachCard) {
  SweepSpec spec = sweep_with(100, {{"vram", "1G"}});
  spec.trials_per_gpu = 2;
  start(spec);
  EXPECT_THAT(status(),
              StartsWith("4 trials at once: the next needs 1 GiB; GPU 0 has the sweep's limit of 2"));
}

TEST_F(Sweeping, PauseHoldsNewTrialsOnly) {
  start(sweep_with(100));
  world.pause(id);
  succeed(2);
  EXPECT_EQ(world.why(JobId{3}), "waits for sweep s1, which is paused");
  EXPECT_EQ(world.scheduler().next_wake(), std::nullopt);
  world.resume(id);
  EXPECT_EQ(world.running(), jobs({3, 4}));
}

TEST_F(Sweeping, GoesOnPastAPausedTrial) {
  start(sweep_with(100));
  world.pause(JobId{3});
  succeed(1);
  EXPECT_EQ(world.running(), jobs({2, 4}));
}

TEST_F(Sweeping, CancelSetsTrialsAsideAndResumeRunsThemFirst) {
  start(sweep_with(4));
  world.cancel(id);
  EXPECT_EQ(sweep().state, SweepState::cancelled);
  EXPECT_EQ(world.running(), Jobs{});
  EXPECT_EQ(world.lessons(), Lessons{});

  world.resume(id);
  EXPECT_EQ(world.running(), jobs({1, 2}));
  succeed(4);
  EXPECT_EQ(ending(), "finished: Ran its budget of 4 trials.");
  EXPECT_EQ(world.lessons().size(), 4);
}

TEST_F(Sweeping, ATrialStoredAfterTheCancelNeverRuns) {
  world.hold(Part::store);
  start(sweep_with(4));
  world.cancel(id);
  world.release(Part::store);
  EXPECT_EQ(world.job(JobId{1}).attempt(), 0);
  EXPECT_EQ(sweep().state, SweepState::cancelled);
}

TEST_F(Sweeping, ItsBudgetCanBeLoweredAndRaised) {
  start(sweep_with(100));
  world.set(id, {{"trials", "2"}});
  succeed(2);
  EXPECT_EQ(ending(), "finished: Ran its budget of 2 trials.");
  world.set(id, {{"trials", "4"}});
  world.resume(id);
  EXPECT_EQ(world.running(), jobs({3, 4}));
}

TEST_F(Sweeping, ATrialStoredAfterTheBudgetWasLoweredNeverRuns) {
  start(sweep_with(100));
  world.hold(Part::store);
  succeed(1);
  world.set(id, {{"trials", "3"}});
  world.release(Part::store);
  succeed(2);
  EXPECT_EQ(world.running(), Jobs{});
}

TEST_F(Sweeping, ItsTimeLimitStopsNewTrialsAndDoesNotRunWhilePaused) {
  SweepSpec spec = sweep_with(std::nullopt, {{"gpus", "0"}, {"cpus", "8"}});
  spec.max_duration = 1h;
  start(spec);
  world.pass(40min);
  world.pause(id);
  world.pass(5h);
  world.resume(id);
  world.pass(19min);
  EXPECT_EQ(world.state(JobId{2}), JobState::waiting);
  world.pass(1min);
  EXPECT_EQ(world.state(JobId{2}), JobState::cancelled);
  succeed(1);
  EXPECT_THAT(ending(), StartsWith("finished: Reached its time limit of 1h"));
}

TEST_F(Sweeping, IsCancelledWithAJobThatItWaitsFor) {
  const JobId earlier = world.submit();
  start(sweep_with(100, {{"after", "1"}}));
  EXPECT_EQ(status(), "0 trials at once: the next waits for job 1");
  world.exit(earlier, 1);
  EXPECT_EQ(ending(), "cancelled: Cancelled, because job 1, which it waited for, ended as failed.");
}

TEST_F(Sweeping, ALostTrialRunsAgainThreeTimes) {
  start(sweep_with(1));
  for (int i = 0; i < 4; ++i) world.end(JobId{1}, {.how = Lost::reboot});
  EXPECT_EQ(world.job(JobId{1}).verdict, Verdict::lost);
  EXPECT_EQ(world.lessons(), (Lessons{{0, std::nullopt}}));
}

TEST_F(Sweeping, StopsWhenItsFirstFiveTrialsFail) {
  start(sweep_with(100));
  fail(5);
  EXPECT_THAT(status(), HasSubstr("Waiting for 1 trial to end."));
  succeed(1);
  EXPECT_THAT(ending(), StartsWith("failed: Its first 5 trials failed. Job 5, error: Exited with status 1"));
  world.resume(id);
  fail(1);
  EXPECT_EQ(ending(), "running: ");
}

TEST_F(Sweeping, FastFailuresDoNotStopItWhileAnEarlierTrialRuns) {
  start(sweep_with(100));
  for (int i = 0; i < 10; ++i) world.exit(world.running().at(1), 1);
  EXPECT_EQ(ending(), "running: ");
}

TEST_F(Sweeping, StopsLaterAtTwentyFailuresInARow) {
  start(sweep_with(100, {{"gpus", "2"}}));
  for (int round = 0; round < 2; ++round) {
    succeed(1);
    fail(19);
  }
  EXPECT_EQ(ending(), "running: ");
  fail(1);
  EXPECT_THAT(ending(), StartsWith("failed: 20 trials in a row failed."));
}

TEST_F(Sweeping, TimeoutsDoNotBlameTheScript) {
  start(sweep_with(100));
  for (int i = 0; i < 25; ++i)
    world.end(world.running().at(0), {.how = Exit{}, .stopped = StopCause::timeout});
  EXPECT_EQ(ending(), "running: ");
}

TEST_F(Sweeping, WarnsOnceOfNoResult) {
  start(sweep_with(100));
  world.exit(JobId{1});
  world.exit(JobId{2});
  ASSERT_EQ(sweep().warnings.size(), 1);
  EXPECT_THAT(sweep().warnings[0], StartsWith("A trial gave no result (job 1)."));
}

TEST_F(Sweeping, NniTrialsThatOpenNoCardShareFreelyUntilOneDoes) {
  SweepSpec spec = sweep_with(100);
  spec.dialect = Dialect::nni;
  spec.concurrency = 5;
  start(spec);
  world.pass(2s);
  succeed(1);
  EXPECT_EQ(world.running().size(), 5);
  EXPECT_THAT(sweep().warnings.at(0), StartsWith("Job 1 ended without opening its GPU"));

  world.allocate(JobId{3}, 1_GiB);
  world.pass(1s);
  world.exit_with_result(JobId{4}, 0.5);
  EXPECT_EQ(world.running().size(), 4);
  EXPECT_THAT(sweep().warnings.at(1), StartsWith("Job 3 opened its GPU after all"));
}

class TunerSeam : public Sweeping {
 protected:
  /// From now on the tuner gives this answer.
  void answer_with(const Event& answer) {
    world.tuner = [answer](const effect::Ask&) { return answer; };
  }
};

TEST_F(TunerSeam, ASlowTunerIsAskedOnceAndHoldsNothingElseUp) {
  world.hold(Part::tuner);
  start(sweep_with(100));
  const JobId job = world.submit();
  world.pass(10s);
  EXPECT_EQ(world.asks(), 1);
  EXPECT_EQ(world.running(), Jobs{job});
  world.release(Part::tuner);
  EXPECT_EQ(world.running().size(), 2);
}

TEST_F(TunerSeam, AnAnswerAfterTheCancelIsDropped) {
  world.hold(Part::tuner);
  start(sweep_with(100));
  world.cancel(id);
  world.release(Part::tuner);
  EXPECT_EQ(world.trials(id), Jobs{});
}

TEST_F(TunerSeam, UnaskedProposalsQueueUpToTheBudget) {
  answer_with(event::NothingForNow{id});
  start(sweep_with(4));
  for (int i = 0; i < 6; ++i) world.happen(event::Proposed{id, "{}"});
  EXPECT_EQ(world.trials(id), jobs({1, 2, 3, 4}));
  EXPECT_EQ(world.why(JobId{4}), "waits its turn in sweep s1");
  succeed(4);
  EXPECT_EQ(sweep().state, SweepState::finished);
}

TEST_F(TunerSeam, OneWithNothingForNowIsAskedAgainAfterAResult) {
  const auto proposing = world.tuner;
  world.tuner = [&](const effect::Ask& ask) {
    return ask.number > std::ssize(world.lessons()) ? event::NothingForNow{id} : proposing(ask);
  };
  start(sweep_with(100));
  world.pass(10s);
  EXPECT_EQ(status(), "1 trial at once: the tuner waits for results");
  EXPECT_EQ(world.asks(), 2);
  succeed(1);
  EXPECT_EQ(world.running(), jobs({2}));
}

TEST_F(TunerSeam, NothingForNowThatCrossesAResultIsAskedAgain) {
  answer_with(event::NothingForNow{id});
  start(sweep_with(100));
  world.hold(Part::tuner);
  world.happen(event::Proposed{id, "{}"});
  succeed(1);
  const int before = world.asks();
  world.release(Part::tuner);
  EXPECT_GT(world.asks(), before) << "it answered before it knew the last result, and nothing else will come";
}

TEST_F(TunerSeam, ExhaustionLetsTheTrialsAlreadyProposedRun) {
  answer_with(event::NothingForNow{id});
  start(sweep_with(100));
  world.hold(Part::store);
  for (int i = 0; i < 3; ++i) world.happen(event::Proposed{id, "{}"});
  world.happen(event::Exhausted{id});
  world.release(Part::store);
  succeed(3);
  EXPECT_EQ(ending(), "finished: The search space is exhausted after 3 trials.");
}

TEST_F(TunerSeam, ACancelAfterExhaustionStopsTrialsStillBeingStored) {
  world.hold(Part::store);
  start(sweep_with(100));
  world.happen(event::Exhausted{id});
  world.cancel(id);
  world.release(Part::store);
  EXPECT_EQ(world.running(), Jobs{});
}

TEST_F(TunerSeam, AStoppedTrialIsPrunedAndItsResultCounts) {
  start(sweep_with(100, {{"retries", "1"}}));
  world.report(JobId{1}, 2.5);
  world.happen(event::Prune{JobId{1}, 1, "It trails the median.", Cut{3, 2.5}});
  EXPECT_EQ(world.state(JobId{1}), JobState::pruned);
  EXPECT_EQ(world.job(JobId{1}).trial->cut, (Cut{3, 2.5}));
  EXPECT_EQ(world.lessons(), (Lessons{{0, 2.5}}));
  EXPECT_EQ(world.running(), jobs({2, 3}));
}

TEST_F(TunerSeam, AStopComesTooLateForAnotherAttemptOrAfterAFinalResult) {
  start(sweep_with(2, {{"retries", "1"}}));
  world.exit(JobId{1}, 1);
  world.happen(event::Prune{JobId{1}, 1, "Late."});
  world.happen(event::Reported{JobId{2}, {.objective = 1, .final = true}});
  world.happen(event::Prune{JobId{2}, 1, "Late."});
  EXPECT_EQ(world.running(), jobs({1, 2}));
}

TEST_F(TunerSeam, ACurveIsPassedOnWithItsTrialAndAttempt) {
  start(sweep_with(100));
  world.happen(event::Reported{JobId{2}, {}, {{1, 0.5}, {2, 0.4}}});
  world.happen(event::Reported{JobId{2}});
  ASSERT_EQ(world.followed.size(), 1);
  const effect::Follow& follow = world.followed[0];
  EXPECT_EQ(std::tuple(follow.number, follow.attempt, follow.curve.size()), std::tuple(1, 1, 2));
}

TEST_F(TunerSeam, ExhaustionSaysHowManyPointsCannotFit) {
  answer_with(event::Exhausted{id, 12, false});
  start(sweep_with(100));
  EXPECT_THAT(ending(), HasSubstr("It skipped at least 12 points that cannot fit"));
}

class ChangingSpace : public TunerSeam {
 protected:
  void change_to(std::int64_t low, std::int64_t high) {
    SweepSpec spec = *sweep().spec;
    spec.search.space = {{{"x", {search::Integers{low, high}}}}};
    world.happen(event::ChangeSpace{id, std::make_shared<const SweepSpec>(std::move(spec))});
  }
};

TEST_F(ChangingSpace, AWaitingTrialOutsideItIsDroppedAtNoCost) {
  start(sweep_with(4));
  change_to(3, 9);
  EXPECT_EQ(world.state(JobId{3}), JobState::cancelled);
  succeed(4);
  EXPECT_EQ(ending(), "finished: Ran its budget of 4 trials.");
}

TEST_F(ChangingSpace, AProposalThatCrossesTheChangeIsCheckedToo) {
  world.hold(Part::tuner);
  start(sweep_with(1));
  change_to(1, 9);
  world.release(Part::tuner);
  EXPECT_EQ(world.state(JobId{1}), JobState::cancelled);
  EXPECT_EQ(world.running(), jobs({2}));
}

TEST_F(ChangingSpace, AnExhaustionThatCrossesTheChangeIsAskedAgain) {
  const auto proposing = world.tuner;
  answer_with(event::Exhausted{id});
  world.hold(Part::tuner);
  start(sweep_with(1));
  world.tuner = proposing;
  change_to(0, 9);
  world.release(Part::tuner);
  EXPECT_EQ(world.running(), jobs({1}));
}

TEST_F(TunerSeam, AFailedTunerFailsTheSweepOnceItsTrialsHaveEnded) {
  start(sweep_with(100));
  world.happen(event::TunerFailed{id, "it ran out of memory"});
  EXPECT_EQ(world.state(JobId{3}), JobState::cancelled);
  succeed(2);
  EXPECT_EQ(ending(), "failed: Its tuner failed: it ran out of memory");
}

}  // namespace
}  // namespace gpuherd::core
