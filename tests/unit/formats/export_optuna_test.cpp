// The parts of an Optuna journal. tests/e2e/test_optuna.py opens whole ones with Optuna itself.

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "formats/export/curve.hpp"
#include "formats/export/distribution.hpp"

namespace gpuherd::formats {
namespace {

using search::FlatParameter;
using search::Interval;
using search::Step;
using testing::ElementsAre;
using testing::Pair;

OptunaDistribution settled(FlatParameter parameter, const Json& values) {
  OptunaDistribution distribution(std::move(parameter));
  for (const Json& value : values) distribution.see(value);
  distribution.settle();
  return distribution;
}

std::string attributes(FlatParameter parameter, const char* values) {
  return json_text(Json::parse(settled(std::move(parameter), Json::parse(values)).text()).at("attributes"));
}

TEST(OptunaDistribution, ARangeGrowsToHoldWhatWasSeen) {
  const FlatParameter rate{.ranged = true, .bounds = Interval{0.01, 1}, .log = true};
  EXPECT_EQ(attributes(rate, "[0.5, 2.0]"), R"({"low":0.01,"high":2.0,"log":true,"step":null})");
  EXPECT_EQ(attributes(rate, "[0.0]"), R"({"low":0.0,"high":1.0,"log":false,"step":null})");
  EXPECT_EQ(attributes({.ranged = true}, "[-1.5, 3]"), R"({"low":-1.5,"high":3.0,"log":false,"step":null})");
}

TEST(OptunaDistribution, IntegersKeepTheirStepWhileEveryValueIsOnIt) {
  const FlatParameter width{.ranged = true, .bounds = Interval{10, 70}, .step = Step{16, true, true}};
  EXPECT_EQ(attributes(width, "[16, 48]"), R"({"low":16,"high":64,"log":false,"step":16})");
  EXPECT_EQ(attributes(width, "[10, 48]"), R"({"low":10,"high":70,"log":false,"step":1})");
}

TEST(OptunaDistribution, ChoicesGainWhatWasSeenAndHoldStructuresAsText) {
  const FlatParameter choice{.choices = {"null", "[1,2]", "true"}};
  EXPECT_EQ(attributes(choice, R"([true, "old"])"), R"({"choices":[null,"[1,2]",true,"old"]})");
  EXPECT_EQ(settled(choice, Json::parse("[[1, 2]]")).internal(Json::parse("[1, 2]")), 1);
}

TEST(OptunaDistribution, ManyUnlistedValuesBecomeARangeOrAreLeftOut) {
  Json numbers{"auto"};
  Json texts;
  for (int at = 0; at < 200; ++at) {
    numbers.push_back(at);
    texts.push_back(std::to_string(at));
  }
  const OptunaDistribution mixed = settled({.choices = {R"("auto")"}, .ranged = true}, numbers);
  EXPECT_EQ(mixed.internal(150), 150);
  EXPECT_EQ(mixed.internal("auto"), std::nullopt);
  EXPECT_EQ(settled({}, texts).internal("1"), std::nullopt);
}

Curve curve_of(std::initializer_list<std::optional<double>> steps) {
  CurveBuilder builder(10);
  for (double value = 0; const std::optional<double> step : steps) builder.add(step, ++value);
  return builder.curve();
}

TEST(CurveBuilder, KeepsWholeRisingStepsAndElseCounts) {
  EXPECT_THAT(curve_of({0, 5, 5}), ElementsAre(Pair(0, 1), Pair(5, 3)));
  for (const Curve& counted :
       {curve_of({0.5, 7}), curve_of({7, 3}), curve_of({7, std::nullopt}), curve_of({7, 1e300})})
    EXPECT_THAT(counted, ElementsAre(Pair(1, 1), Pair(2, 2)));
}

TEST(CurveBuilder, ThinsToItsLimitAndKeepsBothEnds) {
  CurveBuilder builder(10);
  for (int count = 1; count < 300; ++count) {
    builder.add(std::nullopt, -count);
    const Curve curve = builder.curve();
    ASSERT_LE(curve.size(), 10);
    ASSERT_GE(curve.size(), std::min(count, 5));
    ASSERT_EQ(curve.at(1), -1);
    ASSERT_EQ(curve.at(count), -count);
  }
}

TEST(Curves, AreAveragedOverThoseThatHaveTheStep) {
  EXPECT_THAT(mean_of(std::vector<Curve>{{{1, 1.0}, {2, 5.0}}, {{1, 2.0}}}),
              ElementsAre(Pair(1, 1.5), Pair(2, 5)));
}

}  // namespace
}  // namespace gpuherd::formats
