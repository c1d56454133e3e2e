#include <cmath>

#include "search/mean.hpp"
#include "search/trial_run.hpp"

namespace gpuherd::search {
namespace {

using testing::ElementsAre;
using Kind = Feedback::Kind;

Config repeated(Method method, const Space& space) {
  Config config{method, 6, space, {.startup_trials = 3}};
  config.repeats = {"fold", {3, 1}};
  return config;
}

Space up_to(int high, int low = 1) { return {{{"x", {Integers{low, high}}}}}; }

TEST(Repeats, RunEachPointWithEachSeedInTurn) {
  TrialRun run{repeated(Method::grid, up_to(2)), loss_of_x, 3};
  EXPECT_EQ(run.until(9), Answer(Exhausted{}));
  EXPECT_EQ(run.trials[0].params, R"({"x":1,"fold":3})");
  EXPECT_THAT(run.column<int>("x"), ElementsAre(1, 1, 2, 2));
  EXPECT_THAT(run.column<int>("fold"), ElementsAre(3, 1, 3, 1));
}

TEST(Repeats, TellTheMethodTheMean) {
  // Either seed alone would lead elsewhere.
  const Judge noisy = [](const Json& params) {
    const double x = params["x"];
    return Feedback::of(x + (params["fold"] == 3 ? 1 : -1) * 9 * std::sin(20 * x));
  };
  TrialRun run{repeated(Method::anneal, unit_line()), noisy};
  TrialRun once{{Method::anneal, 6, unit_line()}, loss_of_x};
  for (const double x : {0.25, 0.75}) {
    once.sampler->inherit(json_text({{"x", x}}), Feedback::of(x));
    for (const int fold : {3, 1}) {
      const Json params{{"x", x}, {"fold", fold}};
      run.sampler->inherit(json_text(params), noisy(params));
    }
  }
  run.until(20);
  once.until(10);
  for (int number = 0; number < 20; ++number)
    EXPECT_EQ(run.params(number)["x"], once.params(number / 2)["x"]);
}

TEST(Repeats, LeaveOutTheOtherSeedsOfAPointThatIsTooBig) {
  TrialRun run{repeated(Method::grid, up_to(3)), [](const Json& params) {
                 return params["x"] == 2 ? Feedback{Kind::too_big} : Feedback::of(0);
               }};
  run.until_restarting(9);
  EXPECT_THAT(run.column<int>("x"), ElementsAre(1, 1, 2, 3, 3));
}

TEST(Repeats, FinishAPointAfterAChangeOfSpaceOnlyIfItIsStillThere) {
  TrialRun run{repeated(Method::grid, up_to(9)), loss_of_x};
  run.until(1);
  run.change_space(up_to(8));
  run.until_restarting(3);
  run.change_space(up_to(3, 3));
  run.until_restarting(9);
  EXPECT_THAT(run.column<int>("x"), ElementsAre(1, 1, 2, 3, 3));
}

TEST(Repeats, BeginAfterTrialsThatHadNone) {
  TrialRun run{{Method::grid, 0, up_to(3)}, loss_of_x};
  run.until(2);
  run.config.repeats.seeds = {0, 1};
  run.sampler = run.rebuilt();
  run.until_restarting(9);
  EXPECT_THAT(run.column<int>("x"), ElementsAre(1, 2, 3, 3));
}

Feedback mean(const std::vector<Feedback>& runs) {
  std::vector<const Feedback*> pointers;
  for (const Feedback& run : runs) pointers.push_back(&run);
  return mean_of(pointers);
}

TEST(Mean, GoesByWhatMostRunsDid) {
  const Feedback pruned{Kind::pruned, {}, {}, 4, 8};
  EXPECT_EQ(mean({{Kind::complete, {1, 10}, {-3}}, {Kind::complete, {3, 20}, {1}}, {Kind::failed}, {}}),
            (Feedback{Kind::complete, {2, 15}, {-1}}));
  EXPECT_EQ(mean({Feedback::of(1), {Kind::failed}, {Kind::failed}}), Feedback{Kind::failed});
  EXPECT_EQ(mean({Feedback::of(1), Feedback::of(1), {Kind::too_big}}), Feedback{Kind::too_big});
  EXPECT_EQ(mean({Feedback::of(1), pruned, {Kind::pruned, {3}, {}, 2, 4}}),
            (Feedback{Kind::pruned, {2}, {}, 3, 6}));
  EXPECT_EQ(mean({Feedback::of(1), pruned}), Feedback::of(1));
  EXPECT_EQ(mean({{}, {}}), Feedback{Kind::dropped});
  EXPECT_EQ(mean({Feedback::of(1e308), Feedback::of(1e308)}), Feedback::of(1e308));
}

}  // namespace
}  // namespace gpuherd::search
