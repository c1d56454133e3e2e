#include "core/study.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "core/results.hpp"
#include "core/sweep_spec.hpp"

namespace gpuherd::core {
namespace {

using search::Feedback;
using testing::ElementsAre;

Constraint constraint(std::string_view text) { return *parse_constraint(text); }

TEST(Constraints, AreReadAsPeopleTypeThemAndWrittenBack) {
  EXPECT_EQ(constraint(" eval/p99 latency<=2e1 "),
            (Constraint{"eval/p99 latency", Constraint::Relation::at_most, 20}));
  for (const char* text : {"a <= 0.1", "a >= -3", "a < 1e-05", "a > 0"})
    EXPECT_EQ(to_string(constraint(text)), text);
  for (const char* text :
       {"", "a", "a = 1", "a == 1", "a =< 1", "<= 1", "a <", "a < b", "a < nan", "1 < a < 2", "a < 20ms"})
    EXPECT_FALSE(parse_constraint(text)) << text;
}

TEST(Constraints, HoldAtTheirBoundUnlessStrictAndNeverForNaN) {
  EXPECT_EQ(constraint("a <= 2").violation(2), 0);
  EXPECT_EQ(constraint("a >= 2").violation(0.5), 1.5);
  EXPECT_GT(constraint("a < 2").violation(2), 0);
  EXPECT_LT(constraint("a > 2").violation(HUGE_VAL), 0);
  const double unknown = constraint("a > 2").violation(std::nan(""));
  EXPECT_TRUE(unknown > 0 && std::isfinite(unknown));
}

class Studying : public testing::Test {
 protected:
  Studying() {
    spec.search = {search::Method::grid, 1, {{{"x", {search::Integers{0, 9}}}}}};
    spec.criteria.followed = spec.metric;
    spec.stopping = {search::MedianStop{.min_trials = 1}};
  }

  Sweep sweep() const { return new_sweep(spec, std::make_shared<const Context>(), true, Time()); }

  Job trial(int number, JobState state, std::optional<double> result, int attempts = 1) const {
    Sweep owner = sweep();
    owner.drawn = number;
    Job job = draw_trial(owner, JobId{number + 1}, strfmt(R"({{"x":{}}})", number), "", Time());
    job.state = state;
    job.attempts.resize(static_cast<std::size_t>(attempts));
    job.reports.objective = result;
    return job;
  }

  static bool stops(Study& study, int number, int attempt, std::vector<search::CurvePoint> curve) {
    return study.follow({SweepId{}, number, JobId{number + 1}, attempt, std::move(curve)}).has_value();
  }

  SweepSpec spec{.command = {"train"}, .metric = {.name = "acc", .goal = Goal::maximize}};
  const std::vector<search::CurvePoint> rising{{1, 0.5}, {2, 0.6}, {3, 0.7}, {4, 0.8}};
};

TEST_F(Studying, OnlyAFailureThatParametersCanCauseCountsAgainstThem) {
  const auto kind = [&](Verdict verdict) {
    Job job = trial(0, JobState::failed, 0.5);
    job.verdict = verdict;
    EXPECT_THAT(feedback_of(job).losses, ElementsAre());
    return feedback_of(job).kind;
  };
  EXPECT_EQ(kind(Verdict::error), Feedback::Kind::failed);
  EXPECT_EQ(kind(Verdict::over_cap), Feedback::Kind::too_big);
  EXPECT_EQ(kind(Verdict::crowded_out), Feedback::Kind::dropped);
  EXPECT_EQ(feedback_of(trial(0, JobState::cancelled, 0.5)), Feedback{});
}

TEST_F(Studying, APrunedTrialTellsHowFarItCame) {
  Job job = trial(0, JobState::pruned, 0.5);
  job.trial->cut = {3, -0.5};
  EXPECT_EQ(feedback_of(job), (Feedback{Feedback::Kind::pruned, {-0.5}, {}, 3, -0.5}));
}

TEST_F(Studying, ATrialCanBeBestOnlyIfItIsKnownToMeetTheConstraints) {
  spec.criteria.constraints = {constraint("ms <= 20")};
  Job job = trial(0, JobState::pruned, 0.5);
  EXPECT_EQ(loss_of(job), std::nullopt);
  job.reports.metrics = {{"ms", 21}};
  EXPECT_EQ(loss_of(job), std::nullopt);
  job.reports.metrics = {{"ms", 20}};
  EXPECT_EQ(loss_of(job), -0.5);
}

TEST_F(Studying, ARebuiltStudyJudgesByStoredCurvesAndCountsNoReportTwice) {
  Study study(sweep(), "/own");
  study.recall(trial(0, JobState::succeeded, 0.8), rising);
  EXPECT_FALSE(stops(study, 0, 1, {{1, -9}, {2, -9}}));
  study.recall(trial(1, JobState::running, {}), {});
  EXPECT_TRUE(stops(study, 1, 1, {{1, 0.1}, {2, 0.2}}));
}

TEST_F(Studying, ANewAttemptStartsANewCurve) {
  Study study(sweep(), "/own");
  study.recall(trial(0, JobState::succeeded, 0.8), rising);
  study.recall(trial(1, JobState::running, {}), {});
  EXPECT_FALSE(stops(study, 1, 1, {{1, 0.9}}));
  EXPECT_TRUE(stops(study, 1, 2, {{1, 0.1}, {2, 0.2}}));
}

TEST_F(Studying, ATargetThatWasReachedBeforeARestartStillEndsTheSweep) {
  spec.target = 0.8;
  Study study(sweep(), "/own");
  study.recall(trial(0, JobState::succeeded, 0.79), {});
  EXPECT_TRUE(std::holds_alternative<event::Proposed>(study.ask(1, {})));
  study.recall(trial(2, JobState::succeeded, 0.8), {});
  EXPECT_EQ(std::get<event::TargetReached>(study.ask(3, {})).job, JobId{3});
}

}  // namespace
}  // namespace gpuherd::core
