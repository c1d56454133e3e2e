#include <algorithm>
#include <cmath>

#include "search/ranking.hpp"
#include "search/trial_run.hpp"

// Evolution and annealing, which both derive a point from a good one.

namespace gpuherd::search {
namespace {

using testing::ElementsAre;
using Kind = Feedback::Kind;

double squared_miss(const Json& value, double target) { return std::pow(value.get<double>() - target, 2); }

TrialRun tuned(Method method, int seed, const Space& space, const Judge& judge, int count) {
  TrialRun run{{method, static_cast<std::uint64_t>(seed), space}, judge};
  run.config.evolution.population = 10;
  run.sampler = run.rebuilt();
  run.until(count);
  run.end_all();
  return run;
}

class LocalSearch : public testing::TestWithParam<Method> {
 protected:
  /// Of the last 40 of 80 trials, over some seeds.
  static double late_share(const Judge& judge, const std::function<bool(double)>& counts) {
    constexpr int seeds = 4;
    const Space space{{{"x", {Uniform{0, 100}}}, {"y", {Uniform{0, 1}}}}};
    double total = 0;
    for (int seed = 0; seed < seeds; ++seed) {
      const std::vector<double> xs = tuned(GetParam(), seed, space, judge, 80).column<double>("x", 40);
      total += static_cast<double>(std::ranges::count_if(xs, counts));
    }
    return total / (40 * seeds);
  }
};

INSTANTIATE_TEST_SUITE_P(Search, LocalSearch, testing::Values(Method::evolution, Method::anneal),
                         [](const auto& info) { return std::string(to_string(info.param)); });

TEST_P(LocalSearch, BeatsRandomSearch) {
  const Domain deep = branch("deep", {{"y", {Normal{0, 3}}}});
  const Space space{
      {{"x", {Integers{0, 20}}}, {"z", {Uniform{1e-8, 1, true}}}, {"net", {Choice{{branch("flat"), deep}}}}}};
  const Judge judge = [](const Json& p) {
    return Feedback::of(squared_miss(p["x"], 14) / 4 + squared_miss(std::log10(p["z"].get<double>()), -6) +
                        (p["net"].contains("y") ? squared_miss(p["net"]["y"], 1) / 4 : 9));
  };
  const auto regret = [&](Method method) {
    double total = 0;
    for (int seed = 0; seed < 6; ++seed) {
      double best = HUGE_VAL;
      for (const auto& [number, result] : tuned(method, seed, space, judge, 80).results)
        best = std::min(best, result.losses[0]);
      total += best;
    }
    return total;
  };
  EXPECT_LT(regret(GetParam()), regret(Method::random) / 2);
}

TEST_P(LocalSearch, ShunsWhereTrialsGoWrongThoughTheBestLieAtItsEdge) {
  for (const Feedback& mishap : {Feedback{Kind::too_big}, {Kind::failed}, {Kind::complete, {-999}, {1}}}) {
    const Judge judge = [&](const Json& p) {
      return p["x"] > 60 ? mishap : Feedback::of(-p["x"].get<double>());
    };
    EXPECT_LT(late_share(judge, [](double x) { return x > 60; }), 0.25);
  }
}

TEST_P(LocalSearch, KeepsToTheFrontOfSeveralObjectives) {
  const Judge judge = [](const Json& p) {
    return Feedback{Kind::complete, {squared_miss(p["x"], 10), 1e-6 * squared_miss(p["x"], 40)}};
  };
  EXPECT_GT(late_share(judge, [](double x) { return x > 10 && x < 40; }), 0.6);
}

TEST_P(LocalSearch, FollowsThePrunedTrialsThatCameFurthest) {
  const Judge judge = [](const Json& p) {
    return Feedback{Kind::pruned, {}, {}, std::floor(p["x"].get<double>() / 10)};
  };
  EXPECT_GT(late_share(judge, [](double x) { return x > 70; }), 0.7);
}

TEST(Evolution, ChangesOneParameterOfARecentTrial) {
  const Space space{{{"x", {Uniform{0, 1}}}, {"y", {Uniform{0, 1}}}, {"z", {Uniform{0, 1}}}}};
  const TrialRun run = tuned(Method::evolution, 1, space, loss_of_x, 30);
  for (int child = 10; child < run.size(); ++child) {
    std::size_t fewest = 3;
    for (int parent = child - 10; parent < child; ++parent) {
      fewest = std::min(fewest, Json::diff(run.params(parent), run.params(child)).size());
    }
    EXPECT_EQ(fewest, 1U) << child;
  }
}

std::vector<std::size_t> order_of(const std::vector<Feedback>& results) {
  std::vector<const Feedback*> pointers;
  for (const Feedback& result : results) pointers.push_back(&result);
  return best_first(pointers);
}

TEST(Ranking, PutsCompleteTrialsBeforePrunedOnesAndViolationsLast) {
  EXPECT_THAT(order_of({{Kind::complete, {0}, {2, -9}},
                        {Kind::complete, {0}, {1}},
                        {Kind::pruned, {0}, {}, 1, 0},
                        {Kind::pruned, {}, {}, 2, 6},
                        {Kind::pruned, {}, {}, 2, 5},
                        Feedback::of(9),
                        Feedback::of(8)}),
              ElementsAre(6, 5, 4, 3, 2, 1, 0));
}

TEST(Ranking, BalancesObjectivesWhateverTheirUnits) {
  EXPECT_THAT(order_of({{Kind::complete, {4, 4e9}},
                        {Kind::complete, {1, 3e9}},
                        {Kind::complete, {2, 2e9}},
                        {Kind::complete, {3, 1e9}}}),
              ElementsAre(2, 1, 3, 0));
}

}  // namespace
}  // namespace gpuherd::search
