#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <set>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/spaces.hpp"

namespace gpuherd::search {
namespace {

using testing::ElementsAre;
using testing::SizeIs;
using testing::UnorderedElementsAre;

/// An arbitrary but repeatable result. One trial in five fails.
Feedback outcome(const std::string& params) {
  const int sum = std::accumulate(params.begin(), params.end(), 0);
  return sum % 5 == 0 ? Feedback{Feedback::Kind::failed} : Feedback::of(sum % 17);
}

/// Runs the trials after `drawn` up to `last`, and tells each result `lag` trials late.
void drive(Sampler& sampler, std::vector<std::string>& drawn, int last, int lag) {
  for (int number = static_cast<int>(drawn.size()); number < last; ++number) {
    const auto params = params_for(sampler, number);
    if (!params) return;
    drawn.push_back(*params);
    if (number >= lag) sampler.tell(number - lag, outcome(drawn[number - lag]));
  }
}

class EverySampler : public testing::TestWithParam<Method> {
 protected:
  /// A batch has no space of its own kind, so it gets the first points of `space` as its list.
  static Config config_for(const Space& space, std::uint64_t seed = 11) {
    Config config{GetParam(), seed, space, {.startup_trials = 3}};
    if (GetParam() == Method::batch) {
      Choice list;
      for (const auto& params : proposals({Method::grid, seed, space}, 100)) {
        list.options.push_back({Constant{json_text(Json::parse(params))}});
      }
      list.options.push_back(list.options.front());
      config.space = {{{"list", {list}}}};
    }
    EXPECT_TRUE(check_config(config));
    return config;
  }

  static std::vector<std::string> run(const Space& space, int budget, int lag = 3) {
    std::vector<std::string> drawn;
    drive(*make_sampler(config_for(space)), drawn, budget, lag);
    EXPECT_THAT(std::set(drawn.begin(), drawn.end()), SizeIs(drawn.size())) << "a point was repeated";
    return drawn;
  }

  static std::vector<std::string> all_values(const Domain& domain) {
    std::vector<std::string> values = run({{{"x", domain}}}, 100);
    for (std::string& value : values) value = value.substr(5, value.size() - 6);
    return values;
  }
};

INSTANTIATE_TEST_SUITE_P(Search, EverySampler,
                         testing::Values(Method::tpe, Method::random, Method::grid, Method::batch),
                         [](const auto& info) { return std::string(to_string(info.param)); });

TEST_P(EverySampler, KeepsTheOrderOfKeysAndTheTypesOfValues) {
  const std::vector<std::string> drawn = run(every_kind(), 40);
  ASSERT_THAT(drawn, SizeIs(40));
  for (const std::string& text : drawn) {
    SCOPED_TRACE(text);
    const Json params = Json::parse(text);
    std::vector<std::string> keys;
    for (const auto& member : params.items()) keys.push_back(member.key());
    EXPECT_EQ(keys, parameter_names({.space = every_kind()}));
    EXPECT_TRUE(params["rate"] >= 1e-6 && params["rate"] <= 1e-1);
    EXPECT_TRUE(params["width"].is_number_integer() && params["width"].get<int>() % 16 == 0);
    EXPECT_THAT(json_text(params["drop"]), testing::MatchesRegex(R"(0\.[0-5])"));
    EXPECT_TRUE(params["gain"].is_number_float() && params["gain"] >= 0);
    EXPECT_TRUE(params["layers"].is_number_integer() && params["layers"] >= -2 && params["layers"] <= 9);
    EXPECT_THAT(json_text(params["norm"]), testing::AnyOf("null", "[1,2.0]"));
    EXPECT_EQ(params["tag"], "a \"b\"");
    EXPECT_EQ(params["head"].contains("units"), params["head"]["_name"] == "dense");
  }
}

TEST_P(EverySampler, RunsEachPointOfAFiniteSpaceOnce) {
  EXPECT_THAT(run({{{"loss", one_of({"\"l1\"", "\"l2\""})}, {"size", one_of({"3", "5", "7"})}}}, 20),
              SizeIs(6));
  EXPECT_THAT(run({{{"first", heads()}, {"second", heads()}}}, 100), SizeIs(36));
  EXPECT_THAT(run({}, 5), ElementsAre("{}"));
}

TEST_P(EverySampler, CountsRunningTrialsAsTaken) {
  EXPECT_THAT(run({{{"head", heads()}}}, 20, 20), SizeIs(6));
}

TEST_P(EverySampler, CountsAValueThatIsListedTwiceAsOne) {
  EXPECT_THAT(all_values(one_of({"1", "2", "1", "1.0"})), UnorderedElementsAre("1", "2", "1.0"));
  const Domain overlapping{
      Choice{{branch("a", {{"k", {Integers{1, 2}}}}), branch("a", {{"k", {Integers{2, 3}}}})}}};
  EXPECT_THAT(all_values(overlapping), SizeIs(3));
}

TEST_P(EverySampler, ExhaustsSteppedRanges) {
  EXPECT_THAT(all_values({Uniform{2, 11, false, Step{5, true}}}), UnorderedElementsAre("2.0", "5.0", "10.0"));
  EXPECT_THAT(all_values({Uniform{2, 13, false, Step{5, false, true}}}),
              UnorderedElementsAre("0", "5", "10", "15"));
  EXPECT_THAT(all_values({Uniform{0.01, 0.3, true, Step{0.1}}}),
              UnorderedElementsAre("0.0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(all_values({Uniform{0.6, 0.8, false, Step{4, true}}}), ElementsAre("0.6"));
  EXPECT_THAT(all_values({Uniform{1, 60, true, Step{1, true}}}), SizeIs(60));
  EXPECT_THAT(all_values({Normal{0, 1, false, Step{4}}}),
              UnorderedElementsAre("-8.0", "-4.0", "0.0", "4.0", "8.0"));
  EXPECT_THAT(all_values({Integers{4, 4}}), ElementsAre("4"));
}

TEST_P(EverySampler, GoesOnAfterARestartAsIfNothingHadHappened) {
  const Space finite{{{"first", heads()}, {"second", heads()}}};
  for (const auto& [space, stop, lag] :
       {std::tuple(every_kind(), 5, 0), {every_kind(), 30, 4}, {finite, 33, 2}}) {
    const std::vector<std::string> unbroken = run(space, 40, lag);
    const auto rebuilt = make_sampler(*config_from(Json::parse(json_text(config_json(config_for(space))))));
    // In another order, and in another spelling.
    for (int number = stop - 1; number >= 0; --number) {
      rebuilt->recall(number, {Json::parse(unbroken[number]).dump(2)});
      if (number < stop - lag) rebuilt->tell(number, outcome(unbroken[number]));
    }
    std::vector<std::string> resumed(unbroken.begin(), unbroken.begin() + stop);
    drive(*rebuilt, resumed, 40, lag);
    EXPECT_EQ(resumed, unbroken);
  }
}

TEST_P(EverySampler, GoesByTheLastResultOfARetriedTrial) {
  const auto retried = make_sampler(config_for(every_kind()));
  const auto direct = make_sampler(config_for(every_kind()));
  for (int number = 0; number < 20; ++number) {
    const std::string params = params_for(*retried, number).value();
    ASSERT_EQ(params_for(*direct, number), params);
    retried->tell(number, number % 2 == 0 ? Feedback::of(-1e9) : Feedback{});
    retried->tell(number, outcome(params));
    direct->tell(number, outcome(params));
  }
}

TEST_P(EverySampler, GivesAKnownTrialItsParametersAgain) {
  const auto sampler = make_sampler(config_for(every_kind()));
  const auto first = params_for(*sampler, 0);
  EXPECT_NE(params_for(*sampler, 1), first);
  EXPECT_EQ(params_for(*sampler, 0), first);
}

TEST_P(EverySampler, SurvivesStrangeTrialsAndResults) {
  const auto sampler = make_sampler(config_for({{{"x", {Uniform{1, 2, true}}}}}));
  int number = 100;
  for (const char* params : {"", "[]", "{}", R"({"x": -1})", R"({"x": "1"})", R"({"x": 1.5, "y": 1})"}) {
    sampler->recall(number, {params});
    sampler->tell(number++, Feedback::of(0));
  }
  sampler->tell(-7, Feedback::of(1));
  for (number = 0; number < 16; ++number) {
    const Json x = Json::parse(params_for(*sampler, number).value())["x"];
    EXPECT_TRUE(x >= 1 && x <= 2) << x;
    sampler->tell(number, Feedback::of(number % 2 == 0 ? 1e300 : -1e300));
  }
}

TEST(Grid, VariesTheLastParameterFastest) {
  Config config{Method::grid, 0, {{{"b", one_of({"1", "2"})}, {"a", {Integers{7, 8}}}}}};
  EXPECT_THAT(proposals(config, 9),
              ElementsAre(R"({"b":1,"a":7})", R"({"b":1,"a":8})", R"({"b":2,"a":7})", R"({"b":2,"a":8})"));
  config.grid_order = GridOrder::by_name;
  EXPECT_THAT(proposals(config, 9),
              ElementsAre(R"({"b":1,"a":7})", R"({"b":2,"a":7})", R"({"b":1,"a":8})", R"({"b":2,"a":8})"));
}

TEST(Grid, HalvesARangePassByPass) {
  EXPECT_THAT(
      proposals({Method::grid, 0, {{{"c", one_of({"0", "1"})}, {"x", {Uniform{0, 8}}}}}}, 8),
      ElementsAre(R"({"c":0,"x":4.0})", R"({"c":1,"x":4.0})", R"({"c":0,"x":2.0})", R"({"c":0,"x":6.0})",
                  R"({"c":1,"x":2.0})", R"({"c":1,"x":6.0})", R"({"c":0,"x":1.0})", R"({"c":0,"x":3.0})"));
  const auto quartiles = proposals({Method::grid, 0, {{{"x", {Normal{10, 2}}}}}}, 3);
  EXPECT_EQ(quartiles[0], R"({"x":10.0})");
  EXPECT_NEAR(Json::parse(quartiles[2])["x"].get<double>(), 10 + 2 * 0.6744897501960817, 1e-12);
}

TEST(Grid, TakesAHugeRangeOfIntegersInOrder) {
  EXPECT_THAT(proposals({Method::grid, 0, {{{"x", {Integers{-1, max_exact_integer}}}}}}, 3),
              ElementsAre(R"({"x":-1})", R"({"x":0})", R"({"x":1})"));
}

TEST(Batch, GivesEachOptionAsAWholeTrial) {
  EXPECT_THAT(proposals({Method::batch, 0, {{{"all", one_of({R"({"z":1})", R"({"y":2.0,"a":[]})"})}}}}, 5),
              ElementsAre(R"({"z":1})", R"({"y":2.0,"a":[]})"));
}

TEST(RandomSearch, DependsOnItsSeed) {
  EXPECT_EQ(proposals({Method::random, 1, every_kind()}, 3), proposals({Method::random, 1, every_kind()}, 3));
  EXPECT_NE(proposals({Method::random, 1, every_kind()}, 1), proposals({Method::random, 2, every_kind()}, 1));
}

TEST(RandomSearch, FollowsEachDistribution) {
  constexpr int draws = 1500;
  std::vector<Json> trials;
  for (const auto& text : proposals({Method::random, 5, every_kind()}, draws))
    trials.push_back(Json::parse(text));
  const auto share_below = [&](const char* name, const Json& limit) {
    return static_cast<double>(
               std::ranges::count_if(trials, [&](const Json& t) { return t[name] < limit; })) /
           draws;
  };
  EXPECT_NEAR(share_below("rate", 1e-4), 0.4, 0.04);
  EXPECT_NEAR(share_below("drop", 0.05), 0.1, 0.03);  // An end of the range has half a step.
  EXPECT_NEAR(share_below("shift", -2), 0.159, 0.03);
  EXPECT_NEAR(share_below("gain", 2.75), 0.509, 0.04);
  EXPECT_NEAR(share_below("layers", -1), 1.0 / 12, 0.025);
  EXPECT_NEAR(share_below("norm", false), 0.25, 0.04);  // Null sorts before all else.
}

}  // namespace
}  // namespace gpuherd::search
