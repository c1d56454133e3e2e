#include "search/trial_run.hpp"

namespace gpuherd::search {
namespace {

using testing::ElementsAre;

/// Reads `{"x":NUMBER…` without the cost of JSON.
double x_in(std::string_view params) { return std::strtod(params.data() + 5, nullptr); }

TEST(FirstPoints, DrawWhatTheyLeaveOut) {
  Config config{Method::random, 3, {{{"x", {Uniform{0, 1}}}, {"c", one_of({"0", "1"})}}}};
  config.first = {R"({"x":0.5})", R"({"x":0.5})", R"({"x":0.5})", R"({"c":1})"};
  TrialRun run{config};
  run.until_restarting(4);
  EXPECT_THAT(run.column<double>("x"), ElementsAre(0.5, 0.5, testing::Ne(0.5), testing::Ne(0.5)));
  EXPECT_NE(run.params(0)["c"], run.params(1)["c"]);
  EXPECT_EQ(run.params(2)["c"], 1);
}

TEST(WarmStart, TeachesTheModelFromAnotherSpace) {
  TrialRun run{{Method::anneal, 1, {{{"x", {Uniform{0, 100}}}, {"new", {Uniform{0, 1}}}}}}};
  for (int x = 0; x < 200; ++x) {
    run.sampler->inherit(json_text({{"x", x}, {"old", true}}), Feedback::of(x > 100 ? -1 : std::abs(x - 70)));
  }
  run.width = 10;
  run.until(5);
  EXPECT_THAT(run.column<double>("x"), testing::Each(testing::DoubleNear(70, 10)));
}

TEST(Veto, LetsAGridComeBackToAPointInItsOrder) {
  double limit = 3;
  TrialRun run{{Method::grid, 0, {{{"x", {Integers{1, 6}}}}}}, loss_of_x, 1, [&](std::string_view params) {
                 return x_in(params) <= limit;
               }};
  run.until_restarting(1);
  limit = 1;
  EXPECT_EQ(run.until_restarting(9), Answer(Exhausted{1}));
  EXPECT_THAT(run.column<int>("x"), ElementsAre(4, 2, 3, 5, 6));
}

TEST(Veto, CountsAPointOnceThoughEachPassOfTheGridMeetsIt) {
  TrialRun run{{Method::random, 0, {{{"x", {Uniform{1, 60, true, Step{1, true}}}}}}},
               loss_of_x,
               1,
               [](std::string_view params) { return x_in(params) > 10; }};
  EXPECT_EQ(run.until(99), Answer(Exhausted{50}));
}

TEST(Veto, LeavesAnEndlessSpaceOpenWhileALittleOfItFits) {
  TrialRun run{{Method::random, 0, unit_line()}, loss_of_x, 1, [](std::string_view params) {
                 return x_in(params) > 0.0005;
               }};
  run.until(5);
  EXPECT_EQ(run.size(), 5);
}

TEST(Veto, GivesUpOnAnEndlessSpaceWhereNothingFits) {
  int asked = 0;
  const Answer answer =
      make_sampler({Method::random, 0, unit_line()}, [&](std::string_view) { return ++asked > 0; })->ask(0);
  EXPECT_EQ(answer, Answer(Exhausted{100'000, false}));
  EXPECT_EQ(asked, 100'000);
}

TEST(Veto, DoesNotEndAGridThatBeginsWithTooManyPointsToWalkThrough) {
  TrialRun run{
      {Method::grid, 0, {{{"x", {Integers{1, 400'000}}}}}}, loss_of_x, 1, [](std::string_view params) {
        return x_in(params) <= 200'000;
      }};
  run.until(1);
  EXPECT_THAT(run.column<int>("x"), ElementsAre(testing::Gt(200'000)));
}

TEST(Veto, SeesTheParametersThatTheTrialWouldGet) {
  Config config{Method::hyperband, 0, {{{"x", one_of({"1"})}}}};
  config.brackets = {"epochs", 2, 6};
  config.repeats.seeds = {8, 9};
  std::string seen;
  TrialRun run{config, loss_of_x, 1, [&](std::string_view params) { return (seen = params).empty(); }};
  run.ask();
  EXPECT_EQ(seen, R"({"x":1,"epochs":2,"seed":8})");
}

}  // namespace
}  // namespace gpuherd::search
