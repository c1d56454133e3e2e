#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/model.hpp"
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
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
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

using Kind = Feedback::Kind;
using Outcome = std::function<Feedback(const Point&)>;

/// The model alone, with no sampler to keep it from repeats or from points that cannot fit.
class Alone {
 public:
  explicit Alone(const Space& space, std::uint64_t seed = 1, TpeOptions options = {})
      : seed_(seed),
        layout_({space}, GridOrder::as_written),
        model_(make_model({Method::tpe, seed, space, options}, layout_)) {}

  Model* operator->() { return model_.get(); }

  Point propose(int number, const Model::Filter& is_open = [](const Point&) { return true; }) {
    Random random(seed_, number);
    return model_->propose(number, random, is_open).value();
  }

  void learn(int number, const Point& point, const Feedback& feedback) {
    model_->add(number, point);
    model_->tell(number, feedback);
  }

  std::vector<Point> run(int budget, const Outcome& outcome) {
    std::vector<Point> points;
    for (int number = 0; number < budget; ++number) {
      points.push_back(propose(number));
      learn(number, points.back(), outcome(points.back()));
    }
    return points;
  }

 private:
  std::uint64_t seed_;
  Layout layout_;
  std::unique_ptr<Model> model_;
};

Space line() { return {{{"x", {Uniform{0, 100}}}}}; }
Space square() { return {{{"x", {Uniform{0, 100}}}, {"y", {Uniform{0, 100}}}}}; }

struct Wall {
  double share_beyond = 0;  ///< Of the last 40 of 80 trials.
  double best = 0;
};

/// The score rises with x, but past `limit` a trial ends as `beyond`. The means of ten seeds.
Wall run_into_wall(double limit, const Outcome& beyond) {
  Wall wall;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const std::vector<Point> points = Alone(line(), seed).run(80, [&](const Point& p) {
      return p[0] > limit ? beyond(p) : Feedback::of(-p[0]);
    });
    wall.share_beyond += static_cast<double>(std::count_if(points.begin() + 40, points.end(),
                                                           [&](const Point& p) { return p[0] > limit; })) /
                         400;
    double best = 0;
    for (const Point& point : points) best = std::max(best, point[0] > limit ? 0 : point[0]);
    wall.best += best / 10;
  }
  return wall;
}

TEST(Tpe, KeepsOutOfARegionThatAlwaysFails) {
  for (const Kind kind : {Kind::failed, Kind::too_big}) {
    const Wall wall = run_into_wall(60, [&](const Point&) { return Feedback{kind}; });
    EXPECT_LT(wall.share_beyond, 0.1);
    EXPECT_GT(wall.best, 58);
  }
}

TEST(Tpe, FindsTheSmallRegionThatDoesNotFail) {
  const Wall wall = run_into_wall(5, [](const Point&) { return Feedback{Kind::too_big}; });
  EXPECT_LT(wall.share_beyond, 0.35);
  EXPECT_GT(wall.best, 4);
}

TEST(Tpe, KeepsToAConstraintThatBetterLossesViolate) {
  const Wall wall =
      run_into_wall(30, [](const Point& p) { return Feedback{Kind::complete, {-p[0]}, {p[0] - 30}}; });
  EXPECT_LT(wall.share_beyond, 0.25);
  EXPECT_GT(wall.best, 29);
}

TEST(Tpe, FollowsTheViolationWhileNoTrialIsFeasible) {
  const auto excess = [](const Point& p) { return std::hypot(p[0] - 80, p[1] - 30) - 3; };
  const auto points =
      Alone(square()).run(60, [&](const Point& p) { return Feedback{Kind::complete, {p[0]}, {excess(p)}}; });
  EXPECT_LE(excess(std::ranges::min(points, {}, excess)), 0);
}

TEST(Tpe, LearnsFromHowFarPrunedTrialsCame) {
  const auto points = Alone(line()).run(40, [](const Point& p) {
    return Feedback{.kind = Kind::pruned, .last_step = 100 - std::abs(p[0] - 70), .last_loss = p[0]};
  });
  EXPECT_GE(std::count_if(points.begin() + 20, points.end(),
                          [](const Point& p) { return std::abs(p[0] - 70) < 10; }),
            10);  // Chance would put 4 there.
}

TEST(Tpe, CoversTheFrontOfTwoObjectives) {
  // The front is where y is 20, all along x.
  const auto points = Alone(square()).run(120, [](const Point& p) {
    const double lag = std::abs(p[1] - 20);
    return Feedback{Kind::complete, {p[0] + lag, 1000 * (100 - p[0] + lag)}};
  });
  std::set<int> fifths;
  int near = 0;
  for (const Point& point : points) {
    if (std::abs(point[1] - 20) > 3) continue;
    fifths.insert(static_cast<int>(point[0] / 20));
    ++near;
  }
  EXPECT_THAT(fifths, testing::IsSupersetOf({0, 1, 2, 3, 4}));
  EXPECT_GE(near, 30);  // Chance would put 7 there.
}

TEST(Tpe, StartsWithALatinHypercube) {
  Space space = square();
  space.parameters.push_back({"c", one_of({"0", "1", "2", "3", "4"})});
  Alone tpe(space);
  std::multiset<int> xs, ys, options;
  for (int number = 0; number < 10; ++number) {
    const Point point = tpe.propose(number);
    tpe->add(number, point);
    xs.insert(static_cast<int>(point[0] / 10));
    ys.insert(static_cast<int>(point[1] / 10));
    options.insert(static_cast<int>(point[2]));
  }
  EXPECT_THAT(xs, testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_EQ(ys, xs);
  EXPECT_THAT(options, testing::ElementsAre(0, 0, 1, 1, 2, 2, 3, 3, 4, 4));
}

TEST(Tpe, KeepsLookingWhileAllResultsAreEqual) {
  const auto points = Alone(line()).run(60, [](const Point&) { return Feedback::of(1); });
  std::set<int> tenths;
  for (int number = 20; number < 60; ++number) tenths.insert(static_cast<int>(points[number][0] / 10));
  EXPECT_GE(tenths.size(), 8U);
}

TEST(Tpe, BuildsOnInheritedTrialsAndOnItsShareOfGoodOnes) {
  const auto mean_miss = [](TpeOptions options) {
    Alone tpe(line(), 1, options);
    for (int x = 0; x <= 100; ++x) tpe.learn(-1 - x, {1.0 * x}, Feedback::of(std::abs(x - 30)));
    double total = 0;
    for (int number = 0; number < 20; ++number) total += std::abs(tpe.propose(number)[0] - 30);
    return total / 20;
  };
  EXPECT_LT(mean_miss({.candidates = 1, .good_share = 0.05}),
            mean_miss({.candidates = 1, .good_share = 0.9}) / 2);
  EXPECT_LT(mean_miss({}), 10);  // Chance would miss by 29.
}

TEST(Tpe, ReachesFurtherWhenNothingNearTheBestIsOpen) {
  Alone tpe(line());
  for (int x = 0; x <= 100; x += 2) tpe.learn(x, {1.0 * x}, Feedback::of(-x));
  const double x = tpe.propose(101, [](const Point& p) { return p[0] < 85; })[0];
  EXPECT_LT(x, 85);
  Random random(1, 101);
  EXPECT_EQ(tpe->propose(101, random, [](const Point&) { return false; }), std::nullopt);
}

TEST(Tpe, DependsOnlyOnWhatItKnowsNow) {
  for (const std::size_t objectives : {1, 2}) {
    const auto feedback_of = [&](int number) {
      Random random(5, number);
      const auto few = [&] { return static_cast<double>(random.index(6)); };
      Feedback feedback{number % 2 == 0 ? Kind::complete : static_cast<Kind>(random.index(5))};
      while (feedback.kind == Kind::complete && feedback.losses.size() < objectives)
        feedback.losses.push_back(few());
      feedback.violations = {few() - 4};
      feedback.last_step = few();
      return feedback;
    };
    Alone grown(every_kind());
    std::vector<Point> points;
    for (int number = 0; number < 50; ++number) {
      points.push_back(grown.propose(number));
      grown.learn(number, points.back(), Feedback::of(-number));
      if (number > 0) grown->tell(number - 1, feedback_of(number - 1));
    }
    grown->tell(49, feedback_of(49));
    grown->tell(99, Feedback::of(-1));

    Alone rebuilt(every_kind());
    for (int number = 49; number >= 0; --number) {
      const Feedback feedback = feedback_of(number);
      if (feedback.kind != Kind::dropped) rebuilt.learn(number, points[number], feedback);
    }
    for (int number = 50; number < 60; ++number) EXPECT_EQ(rebuilt.propose(number), grown.propose(number));
  }
}

TEST(Tpe, CopesWithExtremeRangesAndLosses) {
  const Space space{{{"one", {Integers{4, 4}}},
                     {"only", one_of({"0"})},
                     {"huge", {Integers{0, max_exact_integer}}},
                     {"tiny", {Uniform{1, 1 + 1e-15}}},
                     {"vast", {Uniform{1e-300, 1e300, true}}}}};
  int sign = 1;
  const auto outcome = [&](const Point&) {
    sign = -sign;
    return Feedback{Kind::complete, {sign * 1.7e308, sign * -1.7e308, 0}};
  };
  for (const Point& point : Alone(space).run(30, outcome)) {
    EXPECT_THAT(point, testing::ElementsAre(4, 0, testing::AllOf(testing::Ge(0), testing::Le(0x1p53)),
                                            testing::DoubleNear(1, 2e-15),
                                            testing::AllOf(testing::Ge(1e-300), testing::Le(1e300))));
  }
}

}  // namespace
}  // namespace gpuherd::search
