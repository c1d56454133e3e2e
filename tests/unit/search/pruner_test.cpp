#include "search/stopping/pruner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/stopping/forecast.hpp"

namespace gpuherd::search {
namespace {

using testing::HasSubstr;
using Values = std::vector<double>;

/// Trials that run one after another, with steps from 1.
class Trials {
 public:
  explicit Trials(const StoppingRule& rule, bool maximize = true)
      : pruner(make_pruner(rule, "acc", maximize)) {}

  void complete(const Values& values) {
    for (double step = 1; const double value : values) pruner->add(next_, {step++, value});
    pruner->end(next_++, true);
  }

  /// The report at which a trial would be stopped, or 0. It leaves no trace.
  std::size_t stopped_at(const Values& values) {
    std::size_t count = 0;
    for (stop.reset(); !stop && count < values.size(); ++count) {
      pruner->add(next_, {static_cast<double>(count + 1), values[count]});
      stop = pruner->judge(next_);
    }
    pruner->forget(next_);
    return stop ? count : 0;
  }

  std::unique_ptr<Pruner> pruner;
  std::optional<Stop> stop;

 private:
  int next_ = 0;
};

Values flat(double value, std::size_t count = 20) { return Values(count, value); }

Values rising_to(double level, std::size_t count = 20) {
  Values values;
  for (std::size_t step = 1; step <= count; ++step) values.push_back(level - 0.5 / static_cast<double>(step));
  return values;
}

const std::vector<StoppingRule> every_rule{{Asha{}},
                                           {Asha{.min_iter = 1.5, .max_iter = 100, .eta = 2}},
                                           {Bands{.min_iter = 2}},
                                           {Bands{.max_iter = 27, .s = 2, .strict = false}},
                                           {MedianStop{.min_iter = 2, .min_trials = 1}},
                                           {MedianStop{.counts_reports = true, .min_trials = 1}},
                                           {CurveFit{.min_iter = 3, .max_iter = 30}}};

TEST(AshaRule, KeepsTheBestThirdAndSaysWhyInTheUsersSign) {
  Trials trials({Asha{.min_iter = 3}});
  for (int trial = 1; trial <= 8; ++trial) trials.complete(flat(trial / 10.0));
  EXPECT_EQ(trials.stopped_at(flat(0.61)), 0);
  EXPECT_EQ(trials.stopped_at(flat(0.6)), 0) << "a tie goes on";
  ASSERT_EQ(trials.stopped_at({0.2, 0.41, 0.3, 0.9}), 3);
  EXPECT_EQ(trials.stop->why,
            "Stopped early by ASHA at step 3: its best acc by then, 0.41, was not in the best third of the 9 "
            "trials "
            "that came that far.");
  EXPECT_EQ(std::pair(trials.stop->step, trials.stop->loss), std::pair(3.0, -0.41));
}

TEST(AshaRule, JudgesAgainAtEachRungButNotFromMaxIterOn) {
  for (const auto& [max_iter, stopped_at] : {std::pair(10.0, 9), {9.0, 0}}) {
    Trials trials({Asha{.min_iter = 1, .max_iter = max_iter}});
    trials.complete({1, 1, 1, 1, 5, 5, 5, 5, 5, 5, 5, 5});
    EXPECT_EQ(trials.stopped_at(flat(2)), stopped_at);
  }
}

TEST(AshaRule, FollowsStepsThatStartAtZeroRepeatFallOrSkip) {
  Trials trials({Asha{.min_iter = 2}});
  trials.complete(flat(1, 100));
  for (const double step : {0.0, 0.0, 1.0, 1.0, -4.0, 1.0, double{NAN}}) {
    trials.pruner->add(1, {step, 0});
    EXPECT_FALSE(trials.pruner->judge(1));
  }
  trials.pruner->add(1, {20, 0});
  EXPECT_EQ(trials.pruner->judge(1).value().step, 18);
}

TEST(AshaRule, JudgesABatchByWhatItHadAtTheRung) {
  Trials trials({Asha{.min_iter = 2}});
  trials.complete(flat(1));
  for (const CurvePoint point : {CurvePoint{1, 0}, {2, 0.5}, {3, 2}}) trials.pruner->add(1, point);
  EXPECT_EQ(trials.pruner->judge(1).value().loss, -0.5);
  EXPECT_FALSE(trials.pruner->judge(1)) << "nothing is new";
}

TEST(AshaRule, StopsTheFirstToArriveOnceItIsOutdoneUnlessItHasCaughtUp) {
  const auto pruner = make_pruner({Asha{.min_iter = 1}}, "loss", false);
  for (const auto& [trial, loss] : {std::pair(0, 9.0), {1, 8.0}, {2, 1.0}}) {
    pruner->add(trial, {1, loss});
    EXPECT_FALSE(pruner->judge(trial));
  }
  pruner->add(0, {2, 7});
  pruner->add(1, {2, 0.5});
  EXPECT_TRUE(pruner->judge(0));
  EXPECT_FALSE(pruner->judge(1));
}

TEST(AshaRule, ChoosesItsFirstRungFromTheLengthOfAWholeRun) {
  for (const auto& [length, first_rung] : {std::pair(20, 2), {200, 2}, {201, 6}, {10'000, 162}}) {
    Trials trials({Asha{}});
    trials.complete(flat(1, length));
    EXPECT_EQ(trials.stopped_at(flat(0, length)), first_rung);
  }
  Trials trials({Asha{}});
  for (const double step : {1, 2, 3}) trials.pruner->add(9, {step, 1});
  EXPECT_EQ(trials.stopped_at(flat(0)), 0) << "the length is not known yet";
}

TEST(AshaRule, StopsATrialThatDivergesButNotOneThatWarmsUpAsAllDo) {
  Trials trials({Asha{.min_iter = 1}});
  trials.complete({NAN, NAN, 1, 1, 1, 1, 1, 1});
  EXPECT_EQ(trials.stopped_at({NAN, NAN, 2, INFINITY, 2, NAN, NAN, 2}), 0);
  ASSERT_EQ(trials.stopped_at({NAN, NAN, 2, NAN, NAN, NAN}), 6);
  EXPECT_THAT(trials.stop->why, HasSubstr("its last 3 reports of acc were not finite"));
  ASSERT_EQ(trials.stopped_at(flat(INFINITY)), 3);
  EXPECT_THAT(trials.stop->why, HasSubstr("no finite acc"));
}

TEST(BandsRule, PutsItsBandsWhereWandbDoes) {
  const auto first_band_after = [](const Bands& bands, std::size_t good_reports) {
    Trials trials({bands});
    trials.complete(flat(1, 100));
    Values values = flat(0, 90);
    std::fill_n(values.begin(), good_reports, 1);
    return trials.stopped_at(values);
  };
  EXPECT_EQ(first_band_after({.max_iter = 27, .s = 2}, 0), 3);
  EXPECT_EQ(first_band_after({.max_iter = 27, .s = 2}, 3), 9);
  EXPECT_EQ(first_band_after({.max_iter = 27, .s = 2}, 9), 0);
  EXPECT_EQ(first_band_after({.min_iter = 3}, 27), 81);
  EXPECT_EQ(first_band_after({.min_iter = 3, .eta = 2.5}, 7), 18);
  EXPECT_EQ(first_band_after({.min_iter = 1, .max_iter = 20, .s = 1}, 0), 6);
}

TEST(BandsRule, StopsWhatIsStrictlyWorseThanTheValueAThirdOfTheWayDown) {
  for (const bool strict : {true, false}) {
    Trials trials({Bands{.min_iter = 2, .strict = strict}});
    for (const double value : {5, 4, 3, 2, 1}) trials.complete(flat(value));
    EXPECT_EQ(trials.stopped_at(flat(3)), 0);
    EXPECT_EQ(trials.stopped_at({NAN, 2.9, INFINITY, 2.9}), 4) << "only finite reports count";
    EXPECT_THAT(trials.stop.value().why, HasSubstr("Hyperband at report 2"));
    EXPECT_EQ(trials.stopped_at({9, 2.9}), strict ? 2 : 0);
  }
}

TEST(MedianRule, AgreesWithTheRuleAsNniStatesIt) {
  std::mt19937 random(7);
  const auto curve = [&](std::size_t count) {
    Values values(count);
    const auto level = random() % 6;
    std::ranges::generate(values, [&] { return static_cast<double>(level + random() % 3); });
    return values;
  };
  Trials trials({MedianStop{.min_iter = 2, .counts_reports = true, .min_trials = 1}});
  std::vector<Values> complete;
  int stops = 0;
  for (int round = 0; round < 60; ++round) {
    trials.complete(complete.emplace_back(curve(round == 0 ? 12 : 1 + random() % 12)));
    const Values values = curve(11);
    std::size_t expected = 0;
    for (std::ptrdiff_t count = 11; count >= 2; --count) {
      Values means;
      for (const Values& other : complete) {
        if (std::ssize(other) >= count)
          means.push_back(std::accumulate(other.begin(), other.begin() + count, 0.0) / count);
      }
      std::ranges::sort(means);
      if (*std::max_element(values.begin(), values.begin() + count) < means[(means.size() - 1) / 2])
        expected = count;
    }
    EXPECT_EQ(trials.stopped_at(values), expected) << round;
    stops += expected > 0 ? 1 : 0;
  }
  EXPECT_THAT(stops, testing::AllOf(testing::Gt(5), testing::Lt(55)));
}

TEST(MedianRule, WaitsForEnoughCompleteTrials) {
  Trials trials({MedianStop{}}, false);
  trials.pruner->add(9, {1, 0});
  trials.pruner->end(9, false);
  for (const double loss : {1, 2, 3}) {
    EXPECT_EQ(trials.stopped_at(flat(9)), 0);
    trials.complete(flat(loss));
  }
  ASSERT_EQ(trials.stopped_at(flat(9)), 1);
  EXPECT_THAT(trials.stop->why,
              HasSubstr("its best acc by then, 9, was worse than 2, the median of the means that 3"));
}

TEST(MedianRule, DoesNotHoldTheStartOfAnEpochToTheEndOfIt) {
  const auto pruner = make_pruner({MedianStop{.min_trials = 1}}, "loss", false);
  for (const CurvePoint point : {CurvePoint{0, 9}, {0, 1}, {1, 1}, {1, 1}}) pruner->add(0, point);
  pruner->end(0, true);
  pruner->add(1, {0, 8});
  EXPECT_FALSE(pruner->judge(1));
}

TEST(Forecast, IsCloseOnCurvesOfSeveralShapesAndErrsTowardsHope) {
  using Shape = double (*)(double);
  for (const Shape shape : std::initializer_list<Shape>{[](double x) { return 1 / std::sqrt(x); },
                                                        [](double x) { return 1e6 * std::exp(-x / 7) - 5; },
                                                        [](double x) { return -std::log(x); }}) {
    std::vector<CurvePoint> curve;
    for (double step = 1; step <= 10; ++step) curve.push_back({step, shape(step)});
    const double to_come = shape(10) - shape(30);
    EXPECT_NEAR(forecast(curve, 30).value(), shape(30) - 0.15 * to_come, 0.35 * to_come);
  }
  EXPECT_EQ(forecast({{{1, 4}, {2, 4}, {3, 4}}}, 30), 4);
  EXPECT_EQ(forecast({{{1, 4}, {2, 3}}}, 30), std::nullopt);
}

TEST(CurveRule, StopsWhatIsHeadingBelowAShareOfTheBestResult) {
  Trials trials({CurveFit{}});
  EXPECT_EQ(trials.stopped_at(flat(0)), 0) << "there is no result yet";
  trials.complete(flat(0.9));
  EXPECT_EQ(trials.stopped_at(flat(0.86)), 0);
  EXPECT_EQ(trials.stopped_at(rising_to(0.9)), 0) << "it is below 0.855 until its twelfth report";
  EXPECT_EQ(trials.stopped_at(flat(0.85)), 6);
  ASSERT_EQ(trials.stopped_at(rising_to(0.8)), 6);
  EXPECT_THAT(trials.stop->why,
              HasSubstr("by report 20; it needed 0.855, since a complete trial ended at 0.9."));
}

TEST(CurveRule, LeavesTheSameMarginForEitherGoalAndSign) {
  for (const bool maximize : {true, false}) {
    for (const double best : {100, -100}) {
      Trials trials({CurveFit{}}, maximize);
      trials.complete(flat(best));
      EXPECT_EQ(trials.stopped_at(flat(best + (maximize ? -4 : 4))), 0);
      EXPECT_EQ(trials.stopped_at(flat(best + (maximize ? -6 : 6))), 6);
    }
  }
}

TEST(CurveRule, JudgesOnceInEachGapAndFollowsLongCurves) {
  Trials gaps({CurveFit{.min_iter = 1, .gap = 4}});
  gaps.complete(flat(1));
  EXPECT_EQ(gaps.stopped_at(flat(0)), 5) << "one report is too few for a forecast";

  Trials long_curves({CurveFit{.min_iter = 500, .max_iter = 2'000}});
  long_curves.complete(flat(1, 2'000));
  EXPECT_EQ(long_curves.stopped_at(rising_to(0.9, 2'000)), 500);
}

TEST(Pruner, SparesTheFirstTrialAndTiesAndForgetsATrialThatStartsAgain) {
  for (const StoppingRule& rule : every_rule) {
    Trials trials(rule);
    EXPECT_EQ(trials.stopped_at(flat(0)), 0) << name_of(rule);
    trials.complete(flat(1));
    EXPECT_EQ(trials.stopped_at(flat(1)), 0) << name_of(rule);
    EXPECT_GT(trials.stopped_at(flat(0)), 0) << name_of(rule);
    trials.pruner->forget(0);
    EXPECT_EQ(trials.stopped_at(flat(0)), 0) << name_of(rule);
  }
}

TEST(Pruner, SparesATrialThatStandsWhereTheCompleteOnesEnded) {
  for (const StoppingRule& rule : every_rule) {
    Trials trials(rule);
    trials.complete(flat(1, 10));
    for (double step = 1; step <= 10; ++step) trials.pruner->add(1, {step, 0});
    EXPECT_FALSE(trials.pruner->judge(1)) << name_of(rule);
    trials.pruner->add(1, {11, 0});
    // No complete trial has a mean at that step.
    EXPECT_EQ(trials.pruner->judge(1).has_value(), name_of(rule) != "median") << name_of(rule);
  }
}

TEST(Pruner, JudgesAlikeInWhateverOrderItLearnedAndOnAnyNumbers) {
  const Values odd{NAN, INFINITY, -INFINITY, 1e308, -1e308, 0, -1, 5e-324};
  std::mt19937 random(3);
  const auto mostly = [&](double usual) { return random() % 12 == 0 ? odd[random() % odd.size()] : usual; };
  for (const StoppingRule& rule : every_rule) {
    std::vector<std::vector<CurvePoint>> curves(40);
    for (auto& curve : curves) {
      const auto level = static_cast<double>(random() % 9);
      for (double step = 0, end = 1 + random() % 25; step < end; ++step)
        curve.push_back({mostly(step), mostly(level + 1 / (1 + step))});
    }
    const auto judged = [&](bool backwards) {
      const auto pruner = make_pruner(rule, "loss", false);
      for (int at = 0; at < 40; ++at) {
        const int trial = backwards ? 39 - at : at;
        for (const CurvePoint point : curves[trial]) pruner->add(trial, point);
        if (trial % 2 == 0) pruner->end(trial, trial % 6 != 0);
      }
      std::vector<std::string> stops;
      for (int trial = 0; trial < 40; ++trial) {
        const std::optional<Stop> stop = pruner->judge(trial);
        if (!stop) continue;
        EXPECT_TRUE(trial % 2 == 1 && std::isfinite(stop->step) && std::isfinite(stop->loss)) << stop->why;
        stops.push_back(stop->why);
      }
      return stops;
    };
    EXPECT_THAT(judged(true), testing::AllOf(testing::Eq(judged(false)), testing::Not(testing::IsEmpty())))
        << name_of(rule);
  }
}

TEST(StoppingRule, ComesBackFromItsJson) {
  for (const StoppingRule& rule : every_rule) EXPECT_EQ(*stopping_rule_from(stopping_rule_json(rule)), rule);
}

TEST(StoppingRule, RefusesJsonThatNoPrunerCouldFollow) {
  for (const char* text :
       {"null", "[]", R"({"type":"best"})", R"({"type":"asha","eta":1})", R"({"type":"asha","eta":"3"})",
        R"({"type":"asha","min_iter":0})", R"({"type":"asha","s":1})", R"({"type":"hyperband"})",
        R"({"type":"hyperband","max_iter":27})", R"({"type":"hyperband","max_iter":2,"s":1})",
        R"({"type":"hyperband","min_iter":1e30})", R"({"type":"median","min_trials":0})",
        R"({"type":"curve-fitting","gap":0})"}) {
    const Result<StoppingRule> rule = stopping_rule_from(Json::parse(text));
    EXPECT_TRUE(!rule && rule.error().kind == Error::Kind::bad_input) << text;
  }
}

}  // namespace
}  // namespace gpuherd::search
