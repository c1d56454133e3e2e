#include <cmath>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/space/layout.hpp"
#include "search/space/space_json.hpp"
#include "search/spaces.hpp"

namespace gpuherd::search {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using testing::UnorderedElementsAreArray;

Condition is(const char* name, std::vector<std::string> values) { return {name, std::move(values)}; }
Condition at_least(const char* name, double min) { return {.name = name, .min = min}; }
Domain derived(const std::string& formula) { return {Derived{formula}}; }
Domain integers(int low, int high) { return {Integers{low, high}}; }

std::string fault_of(const Status& status) { return status ? "" : status.error().message; }

std::vector<std::string> grid_of(const Space& space) {
  EXPECT_EQ(fault_of(check_space(space)), "");
  return proposals({Method::grid, 0, space}, 100);
}

/// Five points. Each parameter is written before the one that it depends on.
Space optimizers() {
  return {{{"nesterov", one_of({"false", "true"}), {at_least("momentum", 0.5)}},
           {"momentum", one_of({"0.0", "0.9"}), {is("optimizer", {R"("sgd")"})}},
           {"optimizer", one_of({R"("adam")", R"("sgd")", R"("lion")"})}}};
}

TEST(Conditions, LeaveEachDistinctTrialOnceWhateverTheMethod) {
  const std::vector<std::string> all{R"({"optimizer":"adam"})", R"({"momentum":0.0,"optimizer":"sgd"})",
                                     R"({"nesterov":false,"momentum":0.9,"optimizer":"sgd"})",
                                     R"({"nesterov":true,"momentum":0.9,"optimizer":"sgd"})",
                                     R"({"optimizer":"lion"})"};
  EXPECT_EQ(grid_of(optimizers()), all);
  for (const Method method : {Method::random, Method::tpe}) {
    EXPECT_THAT(proposals({method, 3, optimizers()}, 100), UnorderedElementsAreArray(all));
  }
}

TEST(Conditions, ComeAfterWhatTheyReadAndShareABlockIfTheyAreAlike) {
  Space space = optimizers();
  space.parameters.push_back({"dampening", {Uniform{}}, {is("optimizer", {R"("sgd")"})}});
  const Layout layout({space}, GridOrder::as_written);
  std::vector<std::size_t> blocks;
  for (const Dimension& dimension : layout.dimensions()) blocks.push_back(dimension.block);
  EXPECT_THAT(blocks, ElementsAre(0, 1, 2, 1));
}

TEST(Conditions, HoldForAWholeGroupAndReadTheNearestName) {
  const Group head{{{"n", integers(1, 2)}, {"gate", one_of({"7"}), {is("n", {"2.0"})}}}};
  EXPECT_THAT(
      grid_of({{{"tail", one_of({"0"}), {is("head.n", {"1"})}},
                {"head", {head}, {at_least("n", 6)}},
                {"n", integers(5, 6)}}}),
      ElementsAre(R"({"n":5})", R"({"tail":0,"head":{"n":1},"n":6})", R"({"head":{"n":2,"gate":7},"n":6})"));
}

TEST(Conditions, ReadAMemberOfAListedValueThoughOneIsListedTwice) {
  EXPECT_THAT(
      grid_of({{{"net", one_of({"{}", "{}", R"({"depth":3})"})}, {"twice", derived("2 * net.depth")}}}),
      ElementsAre(R"({"net":{}})", R"({"net":{"depth":3},"twice":6})"));
}

TEST(Conditions, LetAGridEndThoughAFloatIsNeverActive) {
  EXPECT_THAT(
      grid_of({{{"n", integers(1, 2)}, {"m", derived("n * 2")}, {"x", {Uniform{}}, {is("m", {"3"})}}}}),
      ElementsAre(R"({"n":1,"m":2})", R"({"n":2,"m":4})"));
}

TEST(Conditions, AreRefusedIfTheyCanNeverHold) {
  const auto fault_with = [](std::vector<Condition> when) {
    Space space = optimizers();
    space.parameters.push_back({"n", integers(1, 4)});
    space.parameters.push_back({"lr", {Uniform{0, 1}}});
    space.parameters.push_back({"x", integers(1, 2), std::move(when)});
    return fault_of(check_space(space));
  };
  EXPECT_THAT(fault_with({is("optimizer", {R"("adam")", R"("sdg")"})}),
              HasSubstr(R"(x: optimizer is never "sdg")"));
  EXPECT_THAT(fault_with({is("optimiser", {"1"})}), HasSubstr("did you mean optimizer?"));
  EXPECT_THAT(fault_with({is("n", {"2.5"})}), HasSubstr("an integer from 1 to 4"));
  EXPECT_THAT(fault_with({at_least("n", 4.5)}), HasSubstr("never a number in these bounds"));
  EXPECT_THAT(fault_with({{.name = "n", .min = 2.2, .max = 2.8}}), HasSubstr("never"));
  EXPECT_THAT(fault_with({is("lr", {"0.5"})}), HasSubstr("never"));
  EXPECT_THAT(fault_with({is("nesterov", {"true"}), is("optimizer", {R"("adam")"})}),
              HasSubstr("no value of optimizer"));
  EXPECT_EQ(fault_with({at_least("n", 4), at_least("lr", 0.99), is("nesterov", {"true"})}), "");
}

TEST(Conditions, AreRefusedInACycleOrATangle) {
  EXPECT_THAT(fault_of(check_space({{{"a", integers(1, 2), {at_least("b", 1)}}, {"b", derived("a")}}})),
              HasSubstr("a -> b -> a"));
  EXPECT_THAT(fault_of(check_space({{{"a", derived("a + 1")}}})), HasSubstr("a -> a"));
  Space tangle{{{"p0", integers(1, 2)}, {"p1", integers(1, 2)}}};
  for (int at = 2; at < 80; ++at) {
    tangle.parameters.push_back({strfmt("p{}", at), derived(strfmt("p{} + p{}", at - 1, at - 2))});
  }
  EXPECT_THAT(fault_of(check_space(tangle)), HasSubstr("more than 1000 ways"));
}

TEST(DerivedParameters, AreAbsentWithAnInputAndNullWithNoResult) {
  EXPECT_THAT(grid_of({{{"steps", derived("512 // size")},
                        {"on", one_of({"false", "true"})},
                        {"size", one_of({"0", "64", "0.5", R"("auto")"}), {is("on", {"true"})}}}}),
              ElementsAre(R"({"on":false})", R"({"steps":null,"on":true,"size":0})",
                          R"({"steps":8,"on":true,"size":64})", R"({"steps":1024.0,"on":true,"size":0.5})",
                          R"({"steps":null,"on":true,"size":"auto"})"));
}

TEST(DerivedParameters, AreRefusedIfTheyCanHaveNoResult) {
  EXPECT_THAT(fault_of(check_space({{{"s", one_of({R"("a")"})}, {"d", derived("s + 1")}}})),
              HasSubstr("s is never a number"));
  EXPECT_THAT(fault_of(check_space({{{"d", derived("1 / 0")}}})), HasSubstr("no finite result"));
  EXPECT_THAT(fault_of(check_space({{{"a-b", integers(1, 2)}, {"d", derived("a-b")}}})), HasSubstr("`a-b`"));
}

Space everything() {
  Space space = every_kind();
  for (const Parameter& parameter : optimizers().parameters) space.parameters.push_back(parameter);
  space.parameters.push_back({"share", {Beta{2, 5, Step{0.05}}}, {{.name = "rate", .max = 1e-3}}});
  space.parameters.push_back({"odd", {Uniform{1, 9, false, Step{2, true, true, true}}}});
  space.parameters.push_back({"scaled", derived("rate * width / momentum")});
  return space;
}

TEST(Layout, ReadsBackEveryPointThatItWrites) {
  const Layout layout({everything()}, GridOrder::by_name);
  Random random(1, 0);
  for (const std::string& text : proposals({Method::random, 5, everything()}, 60)) {
    EXPECT_EQ(layout.text_of(layout.point_of(text).value()), text);
    EXPECT_EQ(layout.text_of(layout.likeness_of(text, random).value()), text);
  }
}

TEST(Layout, FindsNoPointWithAMemberTooManyTooFewOrWronglyDerived) {
  Space space = optimizers();
  space.parameters.push_back({"twice", derived("2 * momentum")});
  const Layout layout({space}, GridOrder::as_written);
  EXPECT_TRUE(layout.point_of(R"({"twice": 0.0, "optimizer": "sgd", "momentum": 0.0})"));
  EXPECT_FALSE(layout.point_of(R"({"twice": 1.0, "optimizer": "sgd", "momentum": 0.0})"));
  EXPECT_FALSE(layout.point_of(R"({"optimizer": "sgd"})"));
  EXPECT_FALSE(layout.point_of(R"({"optimizer": "adam", "momentum": 0.0})"));
}

TEST(Layout, ReadsAPointAlikeHoweverItIsSpaced) {
  const Layout layout(
      {Space{{{"a", one_of({"1", "12", R"("x,y")"})}, {"k", {Constant{"3"}}}, {"f", {Uniform{0, 4}}}}}},
      GridOrder::as_written);
  EXPECT_EQ(layout.point_of(R"({"a":12,"k":3,"f":2.5})"), (Point{1, 2.5}));
  EXPECT_EQ(layout.point_of(R"({"f": 2.5, "a": 12, "k": 3})"), (Point{1, 2.5}));
  EXPECT_EQ(layout.point_of(R"({"a":"x,y","k":3,"f":1e-05})"), (Point{2, 1e-5}));
  for (const char* text :
       {R"({"a":1,"k":33,"f":2.5})", R"({"a":1,"k":3,"f":4.5})", R"({"a":1,"k":3,"f":nan})",
        R"({"a":1,"k":3,"f":2.5}x)", R"({"a":1,"k":3,"f":2.5,"g":1})", R"({"a":1,"k":3,"f":)"}) {
    EXPECT_EQ(layout.point_of(text), std::nullopt) << text;
  }
}

TEST(StoredSpaces, KeepConditionsFormulasAndEveryRange) {
  const Result<Space> stored = space_from(Json::parse(json_text(space_json(everything()))));
  ASSERT_TRUE(stored) << stored.error().message;
  EXPECT_EQ(*stored, everything());
}

std::optional<std::string> likeness(const Space& space, std::string_view text, int seed = 0) {
  const Layout layout({space}, GridOrder::as_written);
  Random random(seed, 0);
  const std::optional<Point> point = layout.likeness_of(text, random);
  return point ? std::optional(layout.text_of(*point)) : std::nullopt;
}

TEST(Likeness, ComparesByValueIgnoresStrangersAndDrawsTheRest) {
  const Space space{
      {{"a", one_of({"1.0", R"({"x":2,"y":[3]})"})}, {"n", integers(1, 3)}, {"f", {Uniform{0, 4}}}}};
  EXPECT_THAT(likeness(space, R"({"a": 1, "n": 2.0, "f": 3, "old": 9})"),
              Optional(std::string(R"({"a":1.0,"n":2,"f":3.0})")));
  EXPECT_THAT(likeness(space, R"({"a": {"y": [3.0], "x": 2}})"), Optional(HasSubstr(R"({"x":2,"y":[3]})")));
  EXPECT_NE(likeness(space, R"({"a": 1, "n": 2})", 1), likeness(space, R"({"a": 1, "n": 2})", 2));
  for (const char* text : {R"({"a": true})", R"({"n": 2.5})", R"({"n": 4})", R"({"f": "1"})", "[]", "{"}) {
    EXPECT_EQ(likeness(space, text), std::nullopt) << text;
  }
}

TEST(Likeness, DrawsWhatMakesAStatedValueActiveOrElseDropsIt) {
  for (int seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(likeness(optimizers(), R"({"nesterov": true})", seed),
              R"({"nesterov":true,"momentum":0.9,"optimizer":"sgd"})");
  }
  EXPECT_EQ(likeness(optimizers(), R"({"optimizer": "adam", "momentum": 0.9})"), R"({"optimizer":"adam"})");
  EXPECT_EQ(likeness({{{"h", heads()}}}, R"({"h": {"_name": "dense", "units": 2.0, "old": 1}})"),
            R"({"h":{"_name":"dense","units":2}})");
}

TEST(PartialPoints, AreRefusedByTheNameOfTheParameterAtFault) {
  const auto fault = [](const char* text) { return fault_of(check_point(everything(), text)); };
  EXPECT_EQ(fault(R"({"rate": 0.1, "drop": 0.3, "odd": 9, "nesterov": true})"), "");
  EXPECT_EQ(fault(R"({"layers": 10})"), "layers cannot be 10; give an integer from -2 to 9");
  EXPECT_EQ(fault(R"({"odd": 4})"), "odd cannot be 4; give an integer from 1 to 9 in steps of 2");
  EXPECT_EQ(fault(R"({"train": {"decai": 1}})"), "there is no parameter train.decai; did you mean decay?");
  EXPECT_THAT(fault(R"({"scaled": 1})"), HasSubstr("scaled is derived"));
  EXPECT_THAT(fault(R"({"optimizer": "adam", "momentum": 0.9})"), HasSubstr("conditions of momentum"));
}

TEST(Scale, GivesTheQuantilesOfABetaDistribution) {
  // With b = 1 the mass below x is x to the power of a.
  for (const double share : {0.01, 0.5, 0.9})
    EXPECT_NEAR(Scale(Beta{3, 1}).value_at(share), std::cbrt(share), 1e-12);
  for (const double a : {0.01, 0.5, 1.0, 7.0, 1e4}) {
    for (const double b : {0.01, 0.5, 1.0, 7.0, 1e4}) {
      ASSERT_EQ(fault_of(check_range(Beta{a, b})), "") << a << " " << b;
      const Scale scale(Beta{a, b});
      for (int at = 0; at < 20; ++at)
        EXPECT_LE(scale.value_at(at / 20.0), scale.value_at((at + 1) / 20.0)) << a << " " << b;
    }
  }
}

TEST(Scale, GivesEachStepFromTheLowerBoundAnEqualShare) {
  const Scale scale(Uniform{0.1, 0.7, false, Step{.size = 0.2, .clip = true, .from_low = true}});
  std::vector<double> values;
  for (const double quantile : {0.0, 0.24, 0.26, 0.49, 0.51, 0.74, 0.76, 1.0})
    values.push_back(scale.value_at(quantile));
  EXPECT_THAT(values, ElementsAre(0.1, 0.1, 0.3, 0.3, 0.5, 0.5, 0.7, 0.7));
}

}  // namespace
}  // namespace gpuherd::search
