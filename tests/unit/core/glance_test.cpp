// What sums up a job or sweep: time left, utilisation, the main metric and the distinction.

#include <gmock/gmock.h>

#include "core/countdown.hpp"
#include "core/distinction.hpp"
#include "core/main_metric.hpp"
#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::ElementsAre;

/// A job whose counts are shown to a countdown.
class Counting : public testing::Test {
 protected:
  void count(int from, int to, int total, Duration step) {
    for (int done = from; done <= to; ++done) countdown.observe(done, total, age += step);
  }
  [[nodiscard]] std::optional<Duration> left() const { return countdown.left(age); }

  Countdown countdown;
  Duration age{};
};

TEST_F(Counting, LeavesOutStartUpAndWarmUp) {
  count(0, 0, 1000, 40s);
  count(1, 1, 1000, 25s);
  EXPECT_EQ(left(), std::nullopt);
  count(2, 10, 1000, 1s);
  EXPECT_EQ(left(), 990s);
}

TEST_F(Counting, FollowsAChangeOfPace) {
  count(1, 2000, 5000, 1s);
  count(2001, 2400, 5000, 2s);
  EXPECT_EQ(left(), 5200s);
}

TEST_F(Counting, RunsDownBetweenEpochsAndGivesUpOnAStall) {
  count(0, 1, 10, 1h);
  EXPECT_EQ(left(), 9h);
  age += 20min;
  EXPECT_EQ(left(), 8h + 40min);
  age += 1h;
  EXPECT_EQ(left(), 8h);
  age += 2h;
  EXPECT_EQ(left(), std::nullopt);
}

TEST_F(Counting, SaysNothingOfABarThatStartsAgain) {
  count(1, 100, 100, 1s);
  count(1, 20, 20, 10s);
  count(1, 50, 100, 1s);
  EXPECT_EQ(left(), std::nullopt);
}

TEST_F(Counting, PassesFromAFinishedBarToTheNextAndIgnoresAValidation) {
  count(1, 60, 60, 1s);
  count(1, 500, 1000, 1s);
  EXPECT_EQ(left(), 500s);
  count(1, 10, 80, 1s);
  EXPECT_EQ(left(), 499s);
  count(11, 50, 80, 1s);
  EXPECT_EQ(left(), std::nullopt);
}

TEST_F(Counting, SaysNothingOfAnEndlessCount) {
  for (int done = 1; done < 10; ++done) countdown.observe(done, std::int64_t{1} << 62, age += 1s);
  EXPECT_EQ(left(), std::nullopt);
}

template <typename Id>
std::optional<Duration> time_left(const World& world, Id id) {
  return world.scheduler().time_left_of(id, {Time(1'000'000h) + (world.now() - Instant(1h)), world.now()});
}

TEST(TimeLeft, AJobsIsCutToItsTimeLimit) {
  World world({.gpus = 2});
  const JobId free = world.submit();
  const JobId limited = world.submit({{"time", "1m"}});
  for (int done = 1; done <= 10; ++done) {
    world.pass(1s);
    for (const JobId id : {free, limited}) world.happen(event::Counted{id, done, 1000});
  }
  EXPECT_EQ(time_left(world, free), 990s);
  EXPECT_EQ(time_left(world, limited), 50s);
}

TEST(TimeLeft, ASweepsComesFromItsTrialsAndEndsWithAPause) {
  World world({.gpus = 2});
  const SweepId sweep = world.submit(sweep_with(7, {{"vram", "20G"}}));
  world.pass(100s);
  EXPECT_EQ(time_left(world, sweep), std::nullopt);
  for (const JobId id : world.running()) world.exit_with_result(id, 1);
  world.pass(30s);
  EXPECT_EQ(time_left(world, sweep), 270s);
  world.pause(sweep);
  EXPECT_EQ(time_left(world, sweep), std::nullopt);
}

TEST(TimeLeft, ASweepWithNoBudgetHasItsTimeLimitOrNone) {
  World world({.gpus = 2});
  SweepSpec spec = sweep_with(std::nullopt, {{"vram", "20G"}});
  spec.concurrency = 1;
  const SweepId endless = world.submit(spec);
  spec.max_duration = 1h;
  const SweepId bounded = world.submit(spec);
  world.pass(10min);
  EXPECT_EQ(time_left(world, bounded), 50min);
  for (const JobId id : world.running()) world.exit_with_result(id, 1);
  EXPECT_EQ(time_left(world, bounded), 55min);
  EXPECT_EQ(time_left(world, endless), std::nullopt);
}

TEST(Utilization, IsAJobsOwnPartAndUnknownWithNoCard) {
  World world;
  const JobId busy = world.submit({{"vram", "4G"}});
  const JobId calm = world.submit({{"vram", "4G"}});
  const JobId cardless = world.submit({{"gpus", "0"}});
  for (const JobId id : {busy, calm}) world.allocate(id, 1_GiB);
  world.work(busy, 70);
  world.work(calm, 10);
  world.pass(2s);
  EXPECT_EQ(world.scheduler().utilization_of(busy), 70);
  EXPECT_EQ(world.scheduler().utilization_of(calm), 10);
  EXPECT_EQ(world.scheduler().utilization_of(cardless), std::nullopt);
}

TEST(MainMetric, IsTheMostTellingByName) {
  Job job;
  EXPECT_EQ(main_metric(job), std::nullopt);
  for (const char* name : {"lr", "energy", "train/acc", "loss", "val_kl", "eval/loss", "val/top1"}) {
    job.reports.metrics.emplace_back(name, 1);
    job.reports.metrics.emplace_back("eval_runtime", 2);
    job.reports.metrics.emplace_back("loss_scale", 2);
    EXPECT_EQ(main_metric(job), (MainMetric{name, 1}));
  }
}

TEST(MainMetric, IsATrialsLastValueAndThenItsResult) {
  Job job{.trial = Trial{.metric = {.name = "cost"}},
          .state = JobState::running,
          .reports = {.metrics = {{"val_acc", 1}, {"cost", 5}}, .objective = 3}};
  EXPECT_EQ(main_metric(job), (MainMetric{"cost", 5}));
  job.state = JobState::succeeded;
  EXPECT_EQ(main_metric(job), (MainMetric{"cost", 3}));
}

TEST(Distinction, KeepsAFlagWithItsValueAlsoInAShellLine) {
  EXPECT_THAT(terms_of({"fit", "--fast", "--bias", "-1", "--lr=2", "a b", "it's", "k=3"}),
              ElementsAre("fit", "--fast", "--bias -1", "--lr=2", "a b", "it's", "k=3"));
  EXPECT_THAT(terms_of({"/bin/sh", "-c", "SEED=1 fit  --prompt 'a red cat' -n 2"}),
              ElementsAre("SEED=1", "fit", "--prompt 'a red cat'", "-n 2"));
}

TEST(Distinction, IsWhatSomeNamesakeLacks) {
  const std::vector<Namesake> jobs{{"fit", {"fit", "--lr 1", "-n 2"}},
                                   {"fit", {"fit", "--lr 2", "-n 2", "--fast"}},
                                   {"score", {"score", "--lr 1"}},
                                   {"twin", {"twin", "x", "x"}},
                                   {"twin", {"twin"}}};
  EXPECT_THAT(distinctions(jobs), ElementsAre("--lr 1", "--lr 2 --fast", "", "x x", ""));
}

TEST(Distinction, PrefersTheRarestAndCutsTheMiddleOfALongOne) {
  const std::string path = "--data /" + std::string(100, 'x');
  const std::vector<Namesake> jobs{{"fit", {"a", "b", "c", "d", path + "/one"}},
                                   {"fit", {"a", "b", "c", "d", path + "/two"}},
                                   {"fit", {}}};
  EXPECT_EQ(distinctions(jobs)[0], "a b c --data /xxxxxxxxxxxx…xxxxxxxxxxxxxxxx/one");
}

}  // namespace
}  // namespace gpuherd::core
