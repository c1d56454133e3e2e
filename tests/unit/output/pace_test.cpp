#include "output/pace.hpp"

#include <map>
#include <utility>

#include <gmock/gmock.h>

#include "output/support.hpp"

namespace gpuherd::output {
namespace {

/// A job whose output is looked at after each thing that it writes.
class Paces : public testing::Test {
 protected:
  void write(std::string_view text, Duration after = 100ms) {
    now += after;
    scanner.feed(text);
    tallies.stamp(now);
    if (const std::optional<Milestone> milestone = pace.take(tallies.all())) milestones.push_back(*milestone);
  }

  static std::string frame(std::string_view name, int done, int total) {
    return strfmt("\r{}: {}%|##  | {}/{} [00:01<00:03, 9.5it/s]", name, 100 * done / total, done, total);
  }

  void run_bar(std::string_view name, int total, Duration step = 100ms) {
    write(frame(name, 0, total), 0ms);
    for (int done = 1; done <= total; ++done) write(frame(name, done, total), step);
  }

  /// That from the milestone `first` on there is one series, and any two of it give `rate` a second.
  void expect_rate(double rate, std::size_t first = 0) const {
    ASSERT_GT(milestones.size(), first + 5);
    for (std::size_t at = first + 1; at < milestones.size(); ++at) {
      const Milestone& before = milestones[at - 1];
      EXPECT_EQ(milestones[at].series, before.series) << at;
      EXPECT_NEAR((milestones[at].count - before.count) / ((milestones[at].at - before.at) / 1.0s), rate,
                  rate / 20)
          << at;
    }
  }

  Tallies tallies;
  Scanner scanner{{}, &tallies};
  Pace pace;
  Time now{1h};
  std::vector<Milestone> milestones;
};

TEST_F(Paces, ABarCountsOnAcrossEpochs) {
  for (int epoch = 0; epoch < 3; ++epoch) run_bar(strfmt("Epoch {}", epoch), 20);
  expect_rate(10);
  EXPECT_EQ(milestones.back().count, 60);
  EXPECT_EQ(milestones.back().at, now);
}

TEST_F(Paces, NeitherValidationNorAnOuterBarSkewsTheRate) {
  for (int epoch = 0; epoch < 4; ++epoch) {
    write(frame("Epochs", epoch, 4) + "\n", 0ms);
    run_bar("", 40);
    run_bar("", 25, 40ms);
    write("\nval_loss=0.5\n", 0ms);
  }
  expect_rate(10);
}

TEST_F(Paces, ABarThatNamesItselfValidationIsPassedOverHoweverLong) {
  run_bar("Sanity Checking", 2);
  for (int epoch = 0; epoch < 3; ++epoch) {
    run_bar(strfmt("Epoch {}", epoch), 20);
    run_bar("Validation", 200, 50ms);
  }
  expect_rate(10, 2);
}

TEST_F(Paces, OneBarForTheWholeRunIsNotSlowedByEvaluations) {
  for (int done = 1; done <= 60; ++done) {
    write(frame("", done, 60));
    if (done % 20 == 0) run_bar("", 8);
  }
  expect_rate(10);
}

TEST_F(Paces, TheTrainingTakesOverFromABarThatLoadedTheData) {
  run_bar("Map", 100);
  for (int report = 0; report < 30; ++report) write("loss=0.5\n", 2s);
  expect_rate(0.5, 100);
  EXPECT_NE(milestones.back().series, milestones.front().series);
}

TEST_F(Paces, ReportsOfOneKindAreCountedAndSettingsAreNot) {
  write("lr=0.1\nbatch=32\n");
  for (int report = 1; report <= 30; ++report)
    write(report % 10 == 0 ? "loss=0.5\nval_acc=0.9\n" : "loss=0.5\n");
  expect_rate(10, 1);
  EXPECT_EQ(milestones.back().count, 30);
}

TEST_F(Paces, AJobThatReportsByTheClockIsJudgedByItsSteps) {
  for (int report = 1; report <= 10; ++report) write(strfmt("step={} loss=0.5\n", 70 * report), 10s);
  expect_rate(7);
}

TEST_F(Paces, ALookGivesOneMilestoneAtMostAndNoneForARedrawOfTheSame) {
  write(frame("", 1, 9) + frame("", 2, 9) + frame("", 3, 9));
  write(frame("", 3, 9));
  write("saving\n");
  EXPECT_THAT(milestones, testing::ElementsAre(Milestone{1, 3, Time(1h + 100ms)}));
}

TEST_F(Paces, EpochsShorterThanALookStillCount) {
  for (int look = 0; look < 10; ++look)
    write(repeated(frame("train", 0, 50) + frame("train", 30, 50) + frame("val", 0, 5) + frame("val", 5, 5),
                   2));
  expect_rate(1000);
}

TEST_F(Paces, OddOutputKeepsMemoryBoundedAndCountsRising) {
  for (int look = 0; look < 200; ++look) {
    write(strfmt("name{}=1\n\r9223372036854775807/9223372036854775807\r{}/7\rstep=1e300 x=1\n", look,
                 look % 9));
  }
  EXPECT_LE(tallies.all().size(), Tallies::max_series);
  std::map<std::int64_t, std::int64_t> counts;
  for (const Milestone& it : milestones) EXPECT_GT(it.count, std::exchange(counts[it.series], it.count));
}

}  // namespace
}  // namespace gpuherd::output
