#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/spaces.hpp"

namespace gpuherd::search {
namespace {

using testing::ElementsAre;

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
