#include "search/analysis/importance.hpp"

#include <cmath>
#include <functional>
#include <map>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/random.hpp"
#include "search/space/flat_space.hpp"
#include "search/spaces.hpp"

namespace gpuherd::search {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using Function = std::function<double(const Json&)>;
using Shares = std::map<std::string, double>;

auto near(const char* name, double share, double within = 0.08) {
  return Pair(name, DoubleNear(share, within));
}

double at(const Json& params, const char* name) { return params.at(name).get<double>(); }

Config cube() {
  return {.method = Method::random,
          .seed = 1,
          .space = {{{"a", {Uniform{}}}, {"b", {Uniform{}}}, {"c", {Uniform{}}}}}};
}

Shares shares_of(const Config& config, const std::vector<std::string>& trials, const Function& function) {
  std::vector<double> losses;
  for (const std::string& params : trials) losses.push_back(function(Json::parse(params)));
  std::vector<Observation> observations;
  for (std::size_t row = 0; row < trials.size(); ++row)
    observations.push_back({trials[row], {&losses[row], 1}});
  const Importance importance = importance_of(config, observations).at(0);
  EXPECT_TRUE(std::ranges::is_sorted(importance, std::ranges::greater(), &Share::share));
  Shares shares;
  for (const Share& one : importance) shares[one.parameter] = one.share;
  return shares;
}

Shares shares_of(const Config& config, const Function& function, int count = 120) {
  return shares_of(config, proposals(config, count), function);
}

double slope(const Json& x) { return 2 * at(x, "a") + at(x, "b"); }

TEST(Importance, IsEachParametersShareOfTheVarianceAndNeverChanges) {
  const Shares shares = shares_of(cube(), slope);
  EXPECT_THAT(shares, ElementsAre(near("a", 0.8), near("b", 0.2), near("c", 0, 0.02)));
  EXPECT_EQ(shares, shares_of(cube(), slope));
}

TEST(Importance, DividesAPureInteraction) {
  EXPECT_THAT(shares_of(cube(), [](const Json& x) { return (at(x, "a") - 0.5) * (at(x, "c") - 0.5); }),
              ElementsAre(near("a", 0.5, 0.2), near("b", 0), near("c", 0.5, 0.2)));
}

TEST(Importance, MeasuresALogarithmicRangeInItsLogarithm) {
  Config config = cube();
  config.space.parameters[0].domain = {Uniform{1e-6, 1, true}};
  EXPECT_THAT(shares_of(config, [](const Json& x) { return std::log10(at(x, "a")) / 3 + at(x, "b"); }),
              ElementsAre(near("a", 0.8), near("b", 0.2), near("c", 0)));
}

TEST(Importance, TakesAChoiceOfObjectsAsOneParameterAndAGroupAsSeveral) {
  Config config = cube();
  config.space = {{{"kind", one_of({R"({"k":1})", "null", R"("x")", "[2]"})},
                   {"net", {Group{{{"depth", {Integers{1, 4}}}, {"tag", one_of({"1"})}}}}}}};
  config.space.parameters.push_back({"z", {Uniform{}}});
  // The variances are 4 and 1.25.
  const auto loss = [](const Json& x) {
    return (x.at("kind").is_structured() ? 4 : 0) + at(x.at("net"), "depth");
  };
  EXPECT_THAT(shares_of(config, loss),
              ElementsAre(near("kind", 0.76), near("net.depth", 0.24), near("z", 0)));
}

TEST(Importance, GivesTheGapBetweenBranchesToTheChoiceAndNotToWhatIsInsideOne) {
  Config config = cube();
  config.space = {
      {{"opt",
        {Choice{{branch("adam", {{"beta", {Uniform{}}}}), branch("sgd", {{"momentum", {Uniform{}}}})}}}}}};
  // The gap's variance is 1/4, and that of beta 1/3 in half of the space.
  const auto loss = [](const Json& x) {
    return x.at("opt").contains("beta") ? 2 * at(x.at("opt"), "beta") : 0;
  };
  EXPECT_THAT(shares_of(config, loss), ElementsAre(near("opt._name", 0.6, 0.12), near("opt.beta", 0.4, 0.12),
                                                   near("opt.momentum", 0)));
}

TEST(Importance, IsNotMisledByTrialsThatCrowdAroundTheOptimum) {
  // As a search would, the later trials keep near the best `a`, so most of their variance comes from `b`.
  std::vector<std::string> trials = proposals(cube(), 200);
  for (std::size_t row = 25; row < trials.size(); ++row) {
    Json params = Json::parse(trials[row]);
    params["a"] = at(params, "a") / 20;
    trials[row] = json_text(params);
  }
  EXPECT_THAT(shares_of(cube(), trials, slope),
              ElementsAre(near("a", 0.8, 0.12), near("b", 0.2, 0.12), near("c", 0)));
}

TEST(Importance, SurvivesRunsThatDivergedAndValuesOfAnySize) {
  int row = 0;
  const Shares shares =
      shares_of(cube(), [&](const Json& x) { return ++row == 50 ? 1.7e308 : slope(x) * 1e290 - 1e300; });
  ASSERT_EQ(shares.size(), 3);
  EXPECT_GT(shares.at("a"), 0.6);
}

TEST(Importance, DoesNotBlameParametersForTheirBudget) {
  Config config = cube();
  std::vector<std::string> trials = proposals(config, 120);
  for (std::size_t row = 0; row < trials.size(); ++row) {
    Json params = Json::parse(trials[row]);
    params["epochs"] = row % 3 == 0 && at(params, "c") < 0.7 ? 9 : 1;
    trials[row] = json_text(params);
  }
  config.method = Method::hyperband;
  config.brackets.parameter = "epochs";
  EXPECT_THAT(shares_of(config, trials, [](const Json& x) { return slope(x) - at(x, "epochs") / 4; }),
              ElementsAre(near("a", 0.8, 0.12), near("b", 0.2, 0.12), near("c", 0)));
}

TEST(Importance, LeavesOutADerivedValueWhichWouldTakeTheShareOfItsSource) {
  Config config = cube();
  config.space.parameters.push_back({"twice", {Derived{"2 * a"}}});
  EXPECT_THAT(shares_of(config, slope), ElementsAre(near("a", 0.8), near("b", 0.2), near("c", 0)));
}

TEST(Importance, CountsAParameterThatTheSpaceNoLongerHas) {
  Config changed = cube();
  changed.space.parameters.erase(changed.space.parameters.begin());
  EXPECT_THAT(shares_of(changed, proposals(cube(), 120), slope),
              ElementsAre(near("a", 0.8), near("b", 0.2), near("c", 0)));
}

TEST(Importance, SaysNothingWhenThereIsNothingToSay) {
  Random random(7, 0);
  Config single = cube();
  single.space.parameters.resize(1);
  EXPECT_THAT(shares_of(cube(), slope, least_results_for_importance - 1), IsEmpty());
  EXPECT_THAT(shares_of(cube(), [](const Json&) { return 1.0; }), IsEmpty());
  EXPECT_THAT(shares_of(cube(), [&](const Json&) { return random.normal(); }), IsEmpty());
  EXPECT_THAT(shares_of(single, [](const Json& x) { return at(x, "a"); }), IsEmpty());
  EXPECT_THAT(importance_of(cube(), {}), IsEmpty());
}

TEST(FlatSpace, KeepsAFlatDottedNameApartFromANestedOne) {
  FlatSpace space(cube());
  const Json params = Json::parse(R"({"n":{"k":1},"n.k":2})");
  std::vector<std::string> cells;
  for (const FlatSpace::Cell& cell : space.read(params))
    cells.push_back(space.parameters()[cell.parameter].name + json_text(*cell.value));
  EXPECT_THAT(cells, ElementsAre("n.k1", "n.k_2"));
}

}  // namespace
}  // namespace gpuherd::search
