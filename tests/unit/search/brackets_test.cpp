#include <algorithm>

#include "search/trial_run.hpp"

namespace gpuherd::search {
namespace {

using testing::ElementsAre;
using Rungs = std::vector<std::pair<int, int>>;

Config hyperband(double min, double max, double eta, const Space& space = unit_line()) {
  Config config{Method::hyperband, 5, space};
  config.brackets = {"budget", min, max, eta};
  return config;
}

/// Each stretch of trials with one budget, as their count and that budget. A memo tells two apart.
Rungs rungs_of(const TrialRun& run) {
  Rungs rungs;
  std::string last;
  for (int number = 0; number < run.size(); ++number) {
    const std::string& memo = run.trials[number].memo;
    const std::string place = memo.substr(0, memo.find(" from"));
    if (std::exchange(last, place) != place) rungs.emplace_back(0, run.params(number)["budget"].get<int>());
    ++rungs.back().first;
  }
  return rungs;
}

Rungs table_of(const Config& config, int count) {
  TrialRun run{config, loss_of_x};
  run.until(count);
  return rungs_of(run);
}

TEST(Brackets, FollowTheTablesOfNni) {
  EXPECT_EQ(table_of(hyperband(1, 81, 3), 207), (Rungs{{81, 1},
                                                       {27, 3},
                                                       {9, 9},
                                                       {3, 27},
                                                       {1, 81},
                                                       {34, 3},
                                                       {11, 9},
                                                       {3, 27},
                                                       {1, 81},
                                                       {15, 9},
                                                       {5, 27},
                                                       {1, 81},
                                                       {8, 27},
                                                       {2, 81},
                                                       {5, 81},
                                                       {1, 1}}));
  EXPECT_EQ(table_of(hyperband(1, 60, 3), 69),
            (Rungs{{27, 2}, {9, 6}, {3, 20}, {1, 60}, {12, 6}, {4, 20}, {1, 60}, {6, 20}, {2, 60}, {4, 60}}));
  EXPECT_EQ(table_of(hyperband(3, 10, 2), 5), (Rungs{{2, 5}, {1, 10}, {2, 10}}));
  EXPECT_EQ(table_of(hyperband(7, 7, 3), 2), (Rungs{{1, 7}, {1, 7}}));
}

TEST(Brackets, PromoteTheBestPointsBestFirst) {
  TrialRun run{hyperband(1, 9, 3), loss_of_x};
  run.until(13);
  std::vector<double> xs = run.column<double>("x");
  std::sort(xs.begin(), xs.begin() + 9);
  EXPECT_THAT(run.column<double>("x", 9), ElementsAre(xs[0], xs[1], xs[2], xs[0]));
}

TEST(Brackets, PassOverFailuresAndPutViolationsLast) {
  TrialRun run{hyperband(1, 9, 3), loss_of_x, 9};
  run.until(9);
  for (const int number : {0, 1, 2}) run.end(number, {Feedback::Kind::failed});
  run.end(3, {Feedback::Kind::too_big});
  run.end(4, {Feedback::Kind::dropped});
  run.end(5, {Feedback::Kind::complete, {0}, {2}});
  run.end(6, {Feedback::Kind::complete, {1}, {1}});
  run.end(7, {Feedback::Kind::pruned, {2}});
  run.end(8, {Feedback::Kind::complete, {3}, {0}});
  run.until(12);
  const std::vector<double> xs = run.column<double>("x");
  EXPECT_THAT(run.column<double>("x", 9), ElementsAre(xs[8], xs[7], xs[6]));
}

TEST(Brackets, GoOnToTheNextWhenAWholeRungFails) {
  TrialRun run{hyperband(1, 9, 3), [](const Json&) { return Feedback{Feedback::Kind::failed}; }};
  run.config.brackets.serial = true;
  run.sampler = run.rebuilt();
  run.until(17);
  EXPECT_EQ(rungs_of(run), (Rungs{{9, 1}, {5, 3}, {3, 9}}));
}

TEST(Brackets, OverlapUnlessTheyAreSerial) {
  Config config = hyperband(1, 3, 3);
  TrialRun parallel{config, loss_of_x, 9};
  parallel.until(4);
  parallel.end_all();
  parallel.until(6);
  EXPECT_EQ(rungs_of(parallel), (Rungs{{3, 1}, {1, 3}, {1, 3}, {1, 3}}));
  EXPECT_EQ(parallel.trials[4].memo.find("bracket=0 rung=1"), 0U);

  config.brackets.serial = true;
  TrialRun serial{config, loss_of_x, 9};
  for (const int count : {3, 4, 6}) {
    serial.until_restarting(count);
    EXPECT_EQ(serial.ask(), Answer(NotYet{}));
    serial.end_all();
  }
  EXPECT_EQ(rungs_of(serial), (Rungs{{3, 1}, {1, 3}, {2, 3}}));
}

TEST(Brackets, ShrinkWhenTheSpaceRunsOut) {
  TrialRun run{hyperband(1, 27, 3, {{{"x", {Integers{1, 7}}}}}), loss_of_x, 4};
  EXPECT_EQ(run.until_restarting(99), Answer(Exhausted{}));
  EXPECT_EQ(rungs_of(run), (Rungs{{7, 1}, {2, 3}, {1, 9}, {1, 27}}));
  EXPECT_EQ(run.trials.back().params, R"({"x":1,"budget":27})");
}

TEST(Brackets, PromoteOnlyWhatIsStillInTheSpace) {
  TrialRun run{hyperband(1, 9, 3, {{{"x", {Integers{1, 9}}}}}), loss_of_x};
  run.until(9);
  run.change_space({{{"x", {Integers{5, 9}}}}});
  run.until(99);
  EXPECT_THAT(run.column<int>("x", 9), ElementsAre(5, 6, 7, 5));
}

TEST(Bohb, LearnsFromTheLargestBudgetWithEnoughResults) {
  // A short run favours a high x, and a long one a low x.
  const auto mean_x = [](int long_runs) {
    Config config = hyperband(1, 9, 3);
    config.method = Method::bohb;
    config.brackets.random_share = 0;
    TrialRun run{config, loss_of_x, 9};
    for (int at = 0; at < 30; ++at) {
      const double x = (at * 7 % 30 + 0.5) / 30;
      run.sampler->inherit(json_text({{"x", x}, {"budget", 1}}), Feedback::of(-x));
      if (at < long_runs) run.sampler->inherit(json_text({{"x", x}, {"budget", 9}}), Feedback::of(x));
    }
    run.until(4);
    const std::vector<double> xs = run.column<double>("x");
    return std::accumulate(xs.begin(), xs.end(), 0.0) / 4;
  };
  EXPECT_GT(mean_x(9), 0.7);
  EXPECT_LT(mean_x(30), 0.3);
}

TEST(Bohb, IsPlainTpeWithoutABudget) {
  TrialRun bohb{{Method::bohb, 2, unit_line()}, loss_of_x};
  TrialRun tpe{{Method::tpe, 2, unit_line()}, loss_of_x};
  bohb.until(15);
  tpe.until(15);
  EXPECT_EQ(bohb.trials, tpe.trials);
}

}  // namespace
}  // namespace gpuherd::search
