#include <algorithm>
#include <cmath>

#include "search/trial_run.hpp"

namespace gpuherd::search {
namespace {

using testing::AnyOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;

Config pbt(int population, const Space& space = unit_line()) {
  Config config{Method::pbt, 4, space};
  config.pbt = {.folder = "/runs", .population = population, .redraw_chance = 0};
  return config;
}

std::vector<std::string> loads(const TrialRun& run, int from) {
  return run.column<std::string>("load_checkpoint_dir", from);
}

/// The first generation, ended with these results.
TrialRun after(const Config& config, const std::vector<Feedback>& results) {
  TrialRun run{config, loss_of_x, 99};
  run.until(config.pbt.population);
  for (int number = 0; const Feedback& result : results) run.end(number++, result);
  return run;
}

TEST(Pbt, WaitsForAWholeGeneration) {
  TrialRun run = after(pbt(3), {Feedback::of(1), Feedback::of(2)});
  EXPECT_THAT(loads(run, 0), ElementsAre("/runs/0/0", "/runs/1/0", "/runs/2/0"));
  EXPECT_EQ(run.column<std::string>("save_checkpoint_dir"), loads(run, 0));
  EXPECT_EQ(run.ask(), Answer(NotYet{}));
  run.end_all();
  run.ask();
  EXPECT_EQ(run.params(3)["save_checkpoint_dir"], "/runs/0/1");
}

TEST(Pbt, ReplacesTheWorstFromTheBestAndLetsTheOthersGoOn) {
  TrialRun run = after(pbt(4), {Feedback::of(2), Feedback::of(4), Feedback::of(1), Feedback::of(3)});
  run.until(8);
  EXPECT_THAT(loads(run, 4), ElementsAre("/runs/0/0", "/runs/2/0", "/runs/2/0", "/runs/3/0"));
  const std::vector<double> xs = run.column<double>("x");
  const auto perturbed =
      AnyOf(DoubleNear(std::max(xs[2] - 0.2, 0.0), 1e-9), DoubleNear(std::min(xs[2] + 0.2, 1.0), 1e-9));
  EXPECT_THAT(run.column<double>("x", 4), ElementsAre(xs[0], perturbed, xs[2], xs[3]));
}

TEST(Pbt, ReplacesWhatDidNotCompleteOrViolatesAConstraint) {
  TrialRun lost =
      after(pbt(4), {{Feedback::Kind::failed}, {Feedback::Kind::dropped}, Feedback::of(2), Feedback::of(1)});
  lost.until(8);
  EXPECT_THAT(loads(lost, 4), ElementsAre("/runs/3/0", "/runs/3/0", "/runs/2/0", "/runs/3/0"));

  TrialRun slow = after(pbt(2), {{Feedback::Kind::complete, {0}, {1}}, Feedback::of(9)});
  slow.until(4);
  EXPECT_THAT(loads(slow, 2), Each("/runs/1/0"));
}

TEST(Pbt, GoesBackToTheLastCheckpointsWhenAGenerationIsLost) {
  const Feedback failed{Feedback::Kind::failed};
  TrialRun run = after(pbt(2), {failed, failed});
  run.until(4);
  EXPECT_THAT(loads(run, 2), ElementsAre("/runs/0/1", "/runs/1/1"));
  run.end(2, Feedback::of(1));
  run.end(3, failed);
  run.until(6);
  run.end(4, failed);
  run.end(5, failed);
  run.until_restarting(8);
  EXPECT_THAT(loads(run, 6), Each("/runs/0/1"));
}

TEST(Pbt, MovesStepsAndOptionsByOnePlace) {
  Config config = pbt(12, {{{"n", {Integers{0, 9}}},
                            {"q", {Uniform{1, 100, true, Step{10}}}},
                            {"c", one_of({"10", "20", "30", "40"})},
                            {"x", {Uniform{1e-10, 1, true}}}}});
  config.pbt.replaced_share = 0;
  config.first = {R"({"n":5,"q":50.0,"c":20,"x":1e-5})"};
  std::vector<Feedback> results(12, {Feedback::Kind::failed});
  results[0] = Feedback::of(0);
  TrialRun run = after(config, results);
  run.until(24);
  const auto only = [](double low, double high) {
    const auto near = [](double value) { return DoubleNear(value, value * 1e-9); };
    return testing::AllOf(Each(AnyOf(near(low), near(high))), testing::Contains(near(low)),
                          testing::Contains(near(high)));
  };
  EXPECT_THAT(run.column<double>("n", 13), only(4, 6));
  EXPECT_THAT(run.column<double>("q", 13), only(40, 60));
  EXPECT_THAT(run.column<double>("c", 13), only(10, 30));
  EXPECT_THAT(run.column<double>("x", 13), only(1e-7, 1e-3));
}

TEST(Pbt, FillsItsPopulationFromASmallerSpace) {
  TrialRun run{pbt(5, {{{"x", {Integers{1, 2}}}}}), loss_of_x, 5};
  run.until_restarting(11);
  EXPECT_EQ(run.params(10)["save_checkpoint_dir"], "/runs/0/2");
}

TEST(Pbt, KeepsItsCheckpointsThroughAChangeOfSpace) {
  TrialRun run{pbt(3, {{{"x", {Integers{1, 3}}}}}), loss_of_x};
  run.config.first = {R"({"x":1})", R"({"x":2})", R"({"x":3})"};
  run.sampler = run.rebuilt();
  run.until(3);
  run.config.first.clear();
  run.change_space({{{"x", {Integers{2, 9}}}, {"y", {Uniform{0, 1}}}}});
  run.until_restarting(6);
  EXPECT_THAT(loads(run, 3), ElementsAre("/runs/1/0", "/runs/1/0", "/runs/2/0"));
}

TEST(Pbt, ChainsItsFoldersAndBeatsAnyFixedRate) {
  // Training gains most at a rate that falls as it goes on, so only a schedule can keep up.
  Config config = pbt(8);
  config.pbt.factor = 0.1;
  config.pbt.replaced_share = 0.4;
  const auto trained = [](double progress, int generation, double x) {
    return progress + 1 - 4 * std::abs(x - (0.9 - 0.04 * generation));
  };
  std::map<std::string, double> saved;
  double best = 0;
  TrialRun run{config, {}, 3};
  run.judge = [&](const Json& params) {
    const std::string load = params["load_checkpoint_dir"];
    const std::string save = params["save_checkpoint_dir"];
    const int generation = std::stoi(save.substr(save.rfind('/') + 1));
    EXPECT_FALSE(saved.contains(save));
    EXPECT_EQ(saved.contains(load), generation > 0);
    const double progress = trained(generation == 0 ? 0 : saved[load], generation, params["x"]);
    if (generation == 19) best = std::max(best, progress);
    return Feedback::of(-(saved[save] = progress));
  };
  run.until(8 * 20);
  run.end_all();
  double fixed = 0;
  for (int generation = 0; generation < 20; ++generation) fixed = trained(fixed, generation, 0.5);
  EXPECT_GT(best, 2 * fixed);
}

}  // namespace
}  // namespace gpuherd::search
