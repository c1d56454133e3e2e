#include <algorithm>
#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/spaces.hpp"

namespace gpuherd::search {
namespace {

using Loss = std::function<double(const Json&)>;

std::vector<Json> tune(const Config& config, const Loss& loss, int budget) {
  const auto sampler = make_sampler(config);
  std::vector<Json> trials;
  for (int number = 0; number < budget; ++number) {
    trials.push_back(Json::parse(params_for(*sampler, number).value()));
    sampler->tell(number, Feedback::of(loss(trials.back())));
  }
  return trials;
}

void expect_tpe_beats_random(const Space& space, const Loss& loss) {
  const auto total_regret = [&](Method method) {
    double total = 0;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      total += loss(std::ranges::min(tune({method, seed, space}, loss, 60), {}, loss));
    }
    return total;
  };
  EXPECT_LT(total_regret(Method::tpe), total_regret(Method::random) / 2);
}

double miss(const Json& value, double target) { return std::pow(value.get<double>() - target, 2); }

TEST(Tpe, BeatsRandomSearchOnRanges) {
  expect_tpe_beats_random(
      {{{"x", {Uniform{-5, 5}}}, {"y", {Normal{0, 3}}}, {"z", {Uniform{1e-8, 1, true}}}}}, [](const Json& p) {
        return miss(p["x"], 3) + miss(p["y"], -1) + miss(std::log10(p["z"].get<double>()), -6);
      });
}

TEST(Tpe, BeatsRandomSearchOnStepsAndChoices) {
  const Domain digit = one_of({"0", "1", "2", "3"});
  expect_tpe_beats_random(
      {{{"a", digit}, {"b", digit}, {"n", {Integers{0, 12}}}, {"q", {Uniform{0, 6, false, Step{0.5}}}}}},
      [](const Json& p) { return miss(p["a"], 0) + miss(p["b"], 3) + miss(p["n"], 9) + miss(p["q"], 1.5); });
}

TEST(Tpe, BeatsRandomSearchInsideABranch) {
  const Domain deep = branch("deep", {{"x", {Uniform{0, 4}}}, {"y", {Uniform{0, 4}}}});
  expect_tpe_beats_random(
      {{{"net", {Choice{{branch("flat", {{"x", {Uniform{0, 1}}}}), deep}}}}}}, [](const Json& p) {
        const Json& net = p["net"];
        return net["_name"] == "flat" ? 9 + miss(net["x"], 0) : miss(net["x"], 1) + miss(net["y"], 3);
      });
}

TEST(Tpe, LearnsToAvoidARegionOfInfiniteLoss) {
  const Loss loss = [](const Json& p) { return p["x"] > 5 ? HUGE_VAL : miss(p["x"], 3); };
  const std::vector<Json> trials = tune({Method::tpe, 3, {{{"x", {Uniform{0, 10}}}}}}, loss, 60);
  EXPECT_LE(std::count_if(trials.begin() + 20, trials.end(), [](const Json& p) { return p["x"] > 5; }), 8);
}

TEST(Tpe, SteersAwayFromRunningTrials) {
  // Two regions are equally good, and the lower one is full of trials that have not ended.
  const auto lower_picks = [](bool crowded) {
    int picks = 0;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const auto sampler = make_sampler({Method::tpe, seed, {{{"x", {Uniform{0, 40}}}}}});
      for (int number = 0; number <= 40; ++number) {
        const int x = number * 17 % 41;
        sampler->recall(number, {json_text({{"x", x}})});
        sampler->tell(number, Feedback::of(std::min(std::abs(x - 10), std::abs(x - 30))));
      }
      for (int extra = 1; extra <= 10 && crowded; ++extra) {
        sampler->recall(40 + extra, {json_text({{"x", 8.1 + 0.4 * extra}})});
      }
      picks += miss(Json::parse(params_for(*sampler, 60).value())["x"], 10) < 4 ? 1 : 0;
    }
    return picks;
  };
  EXPECT_GE(lower_picks(false), 5);
  EXPECT_LE(lower_picks(true), 1);
}

}  // namespace
}  // namespace gpuherd::search
