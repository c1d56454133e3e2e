#include "core/standings.hpp"

#include <array>
#include <cmath>

#include <gmock/gmock.h>

#include "base/format.hpp"

namespace gpuherd::core {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::IsEmpty;

class Ranked : public testing::Test {
 protected:
  /// A trial that has succeeded, for the caller to change.
  Job& add(int x, double acc, int seed = 0) {
    Job& job = trials.emplace_back();
    job.id = JobId{std::ssize(trials)};
    job.state = JobState::succeeded;
    job.trial = Trial{.sweep = SweepId{1},
                      .params = strfmt(R"({{"x":{},"seed":{}}})", x, seed),
                      .metric = spec.metric,
                      .criteria = spec.criteria};
    job.reports.objective = acc;
    return job;
  }

  static void prune(Job& job) {
    job.state = JobState::pruned;
    job.trial->cut = Cut{};
  }

  [[nodiscard]] std::vector<std::int64_t> ids(std::vector<std::size_t> Standings::* list) const {
    const Standings standings = standings_of(spec, trials);
    std::vector<std::int64_t> found;
    for (const std::size_t at : standings.*list) found.push_back(number(standings.contenders[at].job));
    return found;
  }

  SweepSpec spec{.metric = {"acc", Goal::maximize}};
  std::vector<Job> trials;
};

TEST_F(Ranked, TrialsThatEndedWithAResultComeBestFirstAndOfEqualsTheEarliest) {
  add(1, 0.5);
  prune(add(2, 0.8));
  add(3, 0.8);
  add(4, 0.9).state = JobState::cancelled;
  add(5, 0.9).state = JobState::running;
  EXPECT_THAT(ids(&Standings::ranking), ElementsAre(2, 3, 1));
  EXPECT_THAT(ids(&Standings::front), IsEmpty());
}

TEST_F(Ranked, ATrialMustBeKnownToMeetTheConstraints) {
  spec.criteria.constraints = {{"ms", Constraint::Relation::at_most, 20}};
  add(1, 0.9).reports.metrics = {{"ms", 21}};
  add(2, 0.8);
  add(3, 0.7).reports.metrics = {{"ms", 20}};
  EXPECT_THAT(ids(&Standings::ranking), ElementsAre(3));
  EXPECT_EQ(standings_of(spec, trials).infeasible, 1);
}

TEST_F(Ranked, TheFrontHasTheFeasibleTrialsThatNoneBeats) {
  spec.criteria = {.objectives = {{"size", Goal::minimize}},
                   .constraints = {{"ms", Constraint::Relation::below, 1}}};
  for (const auto& [acc, size, ms] :
       {std::array{0.7, 1.0, 0.0}, {0.8, 5.0, 0.0}, {0.9, 4.0, 0.0}, {1.0, 0.0, 1.0}}) {
    Reports& reports = add(0, acc).reports;
    reports.other_objectives = {size};
    reports.metrics = {{"ms", ms}};
  }
  EXPECT_THAT(ids(&Standings::front), ElementsAre(3, 1));
}

TEST_F(Ranked, LaterObjectivesBreakATieSoThatTheBestIsOnTheFront) {
  spec.criteria.objectives = {{"size", Goal::minimize}};
  add(1, 0.9).reports.other_objectives = {5};
  add(2, 0.9).reports.other_objectives = {4};
  EXPECT_THAT(ids(&Standings::ranking), ElementsAre(2, 1));
}

TEST_F(Ranked, RepeatsAreRankedByTheirMeanAndAnUnfinishedPointComesLast) {
  spec.search.repeats.seeds = {0, 1};
  add(1, 0.0, 0);
  add(1, 1.0, 1);
  add(2, 0.75, 0);
  add(2, 0.5, 1);
  add(3, 2.0, 0);
  prune(add(3, 2.0, 1));
  add(4, 3.0, 0);
  EXPECT_THAT(ids(&Standings::ranking), ElementsAre(3, 2, 7, 5));

  const Contender first = standings_of(spec, trials).contenders.at(0);
  EXPECT_EQ(first.params, R"({"x":1})");
  EXPECT_EQ(first.results, 2);
  EXPECT_THAT(first.losses, ElementsAre(-0.5));
  EXPECT_THAT(first.deviations, ElementsAre(DoubleEq(std::sqrt(0.5))));
}

TEST_F(Ranked, RepeatsMeetAConstraintOnAverageAndAFeasibleSeedStandsForThem) {
  spec.search.repeats.seeds = {0, 1};
  spec.criteria.constraints = {{"ms", Constraint::Relation::at_most, 20}};
  add(1, 0.9, 0).reports.metrics = {{"ms", 22}};
  add(1, 0.8, 1).reports.metrics = {{"ms", 17}};
  add(2, 1.0, 0).reports.metrics = {{"ms", 22}};
  add(2, 1.0, 1).reports.metrics = {{"ms", 19}};
  EXPECT_THAT(ids(&Standings::ranking), ElementsAre(2));
}

TEST_F(Ranked, AnUnfinishedPointIsOnTheFrontOnlyWhileNoneIsComplete) {
  spec.search.repeats.seeds = {0, 1};
  spec.criteria.objectives = {{"size", Goal::minimize}};
  add(1, 0.9, 0).reports.other_objectives = {1};
  add(2, 0.1, 0).reports.other_objectives = {9};
  EXPECT_THAT(ids(&Standings::front), ElementsAre(1));
  add(2, 0.1, 1).reports.other_objectives = {9};
  EXPECT_THAT(ids(&Standings::front), ElementsAre(2));
}

TEST_F(Ranked, TheMeanOfHugeResultsIsFinite) {
  spec.search.repeats.seeds = {0, 1};
  add(1, 1.7e308, 0);
  add(1, 1.7e308, 1);
  EXPECT_THAT(standings_of(spec, trials).contenders.at(0).losses, ElementsAre(-1.7e308));
}

}  // namespace
}  // namespace gpuherd::core
