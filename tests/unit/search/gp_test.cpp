#include "search/gp/gp.hpp"

#include <cmath>
#include <limits>
#include <set>
#include <span>

#include <gmock/gmock.h>

#include "search/spaces.hpp"

namespace gpuherd::search {
namespace {

using Kind = Feedback::Kind;
using Objective = std::function<Feedback(const Point&)>;

Space cube(int dimensions) {
  Space space;
  for (int at = 0; at < dimensions; ++at) space.parameters.push_back({std::to_string(at), {Uniform{0, 1}}});
  return space;
}

double square(double value) { return value * value; }
double bowl(const Point& point) { return square(point[0] - 0.3) + square(point[1] - 0.6); }
Feedback in_bowl(const Point& point) { return Feedback::of(bowl(point)); }

/// A model, and the trials that it has been given.
struct Search {
  explicit Search(const Space& space, GpOptions options = {.startup_trials = 6}, std::uint64_t seed = 1)
      : layout(Domain{space}, GridOrder::as_written), model(make_gp(layout, options, seed)), seed(seed) {}

  std::optional<Point> peek(int number) {
    Random random(seed, number);
    return model->propose(number, random, [&](const Point& point) {
      return allows(point) && !tried.contains(layout.text_of(point));
    });
  }

  void add(int number, const Point& point, const std::optional<Feedback>& feedback = {}) {
    tried.insert(layout.text_of(point));
    model->add(number, point);
    if (feedback) model->tell(number, *feedback);
  }

  Point start() {
    const int number = static_cast<int>(points.size());
    add(number, points.emplace_back(peek(number).value()));
    return points.back();
  }

  /// Returns the least first loss of a complete trial that met its constraints.
  double run(int trials, const Objective& objective) {
    double least = std::numeric_limits<double>::infinity();
    for (int turn = 0; turn < trials; ++turn) {
      const Feedback feedback = objective(start());
      model->tell(static_cast<int>(points.size()) - 1, feedback);
      if (feedback.kind == Kind::complete && !feedback.violates())
        least = std::min(least, feedback.losses[0]);
    }
    return least;
  }

  [[nodiscard]] std::ptrdiff_t among_last(int count, const Model::Filter& counts) const {
    return std::count_if(points.end() - count, points.end(), counts);
  }

  Layout layout;
  std::unique_ptr<Model> model;
  std::uint64_t seed;
  Model::Filter allows = [](const Point&) { return true; };
  std::set<std::string> tried;
  std::vector<Point> points;
};

TEST(Gp, ConvergesFinelyOnASmoothFunction) { EXPECT_LT(Search(cube(2)).run(22, in_bowl), 1e-5); }

TEST(Gp, FindsTheMinimumWithItsOtherUtilities) {
  using enum GpOptions::Utility;
  EXPECT_LT(Search(cube(2), {6, confidence_bound, 2}).run(20, in_bowl), 1e-3);
  EXPECT_LT(Search(cube(2), {6, chance_of_improvement, 0, 1e-3}).run(20, in_bowl), 1e-3);
}

TEST(Gp, ExploresMoreWithALargeKappaOrXi) {
  const auto distance_of_next = [](GpOptions options) {
    Search search(cube(2), options);
    Random random(5, 0);
    for (int number = 0; number < 10; ++number) {
      const Point point{0.1 + 0.4 * random.uniform(), 0.4 + 0.4 * random.uniform()};
      search.add(number, point, in_bowl(point));
    }
    return std::sqrt(bowl(search.peek(10).value()));
  };
  using enum GpOptions::Utility;
  EXPECT_LT(distance_of_next({6, confidence_bound, 0}), 0.1);
  EXPECT_GT(distance_of_next({6, confidence_bound, 100}), 0.3);
  EXPECT_GT(distance_of_next({.xi = 1}), 0.3);
  EXPECT_GT(distance_of_next({.xi = 1e308}), 0.3);
}

TEST(Gp, SearchesLogarithmicSteppedAndNormalNumbersAndChoices) {
  Search search({{{"rate", {Uniform{1e-7, 1, true}}},
                  {"width", {Uniform{16, 256, false, Step{16, true, true}}}},
                  {"shift", {Normal{10, 2}}},
                  {"kind", one_of({"1", "2", "3"})}}});
  const double least = search.run(36, [](const Point& point) {
    return Feedback::of(square(std::log10(point[0]) + 5) / 4 + square(point[1] - 96) / 4096 +
                        square(point[2] - 12) / 8 + (point[3] == 1 ? 0 : 1));
  });
  EXPECT_LT(least, 0.03);
  for (const Point& point : search.points) EXPECT_EQ(std::fmod(point[1], 16), 0);
}

TEST(Gp, FollowsANormalNumberFarFromItsMean) {
  const double least = Search({{{"x", {Normal{0, 1}}}}}).run(18, [](const Point& point) {
    return Feedback::of(square(point[0] - 4));
  });
  EXPECT_LT(least, 0.01);
}

Space two_branches() {
  return {{{"model", {Choice{{branch("a", {{"x", {Uniform{0, 1}}}}), branch("b", cube(2).parameters)}}}}}};
}

Feedback in_branches(const Point& point) {
  return Feedback::of(point[0] == 0 ? 0.2 + square(point[1] - 0.5) : bowl({point[2], point[3]}));
}

TEST(Gp, TunesInsideTheBestBranch) { EXPECT_LT(Search(two_branches()).run(28, in_branches), 1e-3); }

TEST(Gp, DependsOnNeitherOrderNorHistoryNorUnreachedValuesNorDroppedTrials) {
  Search first(two_branches());
  first.run(12, in_branches);
  Search second(two_branches());
  for (int number = 11; number >= 0; --number) {
    const Point point = second.layout.point_of(first.layout.text_of(first.points[number])).value();
    second.add(number, point, Feedback{Kind::failed});
    second.model->tell(number, in_branches(point));
  }
  second.add(12, {1, 0, 0.3, 0.6}, Feedback{Kind::dropped});
  second.model->tell(99, Feedback::of(-1));
  EXPECT_EQ(first.peek(13).value(), second.peek(13));
}

TEST(Gp, SpreadsTrialsThatRunTogether) {
  Search search(cube(2));
  search.run(
      8, [](const Point& point) { return Feedback::of(std::sin(7 * point[0]) * std::cos(5 * point[1])); });
  std::vector<Point> running;
  for (int turn = 0; turn < 6; ++turn) {
    const Point point = search.start();
    for (const Point& other : running) EXPECT_GT(std::hypot(point[0] - other[0], point[1] - other[1]), 0.02);
    running.push_back(point);
  }
}

TEST(Gp, LearnsFromPrunedTrialsAlone) {
  Search search(cube(2));
  search.run(20, [](const Point& point) { return Feedback{Kind::pruned, {}, {}, 3, bowl(point)}; });
  EXPECT_GE(search.among_last(8, [](const Point& point) { return bowl(point) < 0.02; }), 5);
}

TEST(Gp, FindsTheBestPointThatMeetsItsConstraints) {
  // A fiftieth of the square is allowed, and its best point is (0.9, 0.9).
  const double least = Search(cube(2)).run(24, [](const Point& point) {
    return Feedback{Kind::complete, {square(point[0]) + square(point[1])}, {-1, 1.8 - point[0] - point[1]}};
  });
  EXPECT_NEAR(least, 1.62, 0.02);
}

TEST(Gp, KeepsOutOfARegionThatAlwaysFailsThoughResultsImproveTowardsIt) {
  Search search({{{"width", {Uniform{0, 100}}}}}, {});
  const double least = search.run(56, [](const Point& point) {
    return point[0] > 60 ? Feedback{Kind::too_big} : Feedback::of(-point[0]);
  });
  EXPECT_LT(least, -57);
  EXPECT_LT(search.among_last(32, [](const Point& point) { return point[0] > 60; }), 8);
}

TEST(Gp, KeepsOutOfARegionThatAlwaysFailsWhileOtherTrialsRun) {
  Search search(cube(2));
  const auto fails = [](const Point& point) { return point[0] > 0.6; };
  for (int number = -4; number < 46; ++number) {
    search.start();
    if (number < 0) continue;
    const Point& point = search.points[number];
    search.model->tell(
        number, fails(point) ? Feedback{Kind::failed} : Feedback::of(square(point[1] - 0.3) - point[0]));
  }
  EXPECT_LT(search.among_last(28, fails), 7);
}

TEST(Gp, ConvergesThoughAThirdOfTheTrialsFailAtRandom) {
  Random luck(4, 0);
  const auto flaky = [&](const Point& point) {
    return luck.index(3) == 0 ? Feedback{Kind::failed} : in_bowl(point);
  };
  EXPECT_LT(Search(cube(2)).run(32, flaky), 1e-3);
}

TEST(Gp, NeedsNoStartAfterInheritedTrials) {
  Search search(cube(2));
  Random random(6, 0);
  for (int number = -20; number < 0; ++number) {
    const Point point{random.uniform(), random.uniform()};
    search.add(number, point, in_bowl(point));
  }
  EXPECT_LT(search.run(2, in_bowl), 1e-3);
}

TEST(Gp, SpreadsAlongTheFrontOfTwoObjectivesInDifferentUnits) {
  Search search(cube(2));
  search.run(30, [](const Point& point) {
    const double off = square(point[1] - 0.5) * 4;
    return Feedback{Kind::complete, {point[0] + off, 1e6 * (1 - point[0] + off)}};
  });
  std::set<int> thirds;
  for (const Point& point : std::span(search.points).last(20)) {
    if (std::abs(point[1] - 0.5) < 0.1) thirds.insert(static_cast<int>(point[0] * 2.999));
  }
  EXPECT_THAT(thirds, testing::SizeIs(3));
  EXPECT_GE(search.among_last(20, [](const Point& point) { return std::abs(point[1] - 0.5) < 0.1; }), 12);
}

TEST(Gp, IsNotBlindedByLossesThatDiverge) {
  const auto diverging = [](const Point& point) {
    return Feedback::of(point[0] > 0.8 ? 1e300 : point[0] > 0.6 ? 1e13 : bowl(point));
  };
  EXPECT_LT(Search(cube(2)).run(30, diverging), 2e-3);
  const auto steep = [](const Point& point) { return Feedback::of(std::pow(10, 30 * bowl(point))); };
  EXPECT_LT(Search(cube(2)).run(24, steep), 1.1);
}

TEST(Gp, KeepsExploringWhileAllResultsAreAlike) {
  for (const Feedback& result : {Feedback::of(0), Feedback::of(1e308), Feedback{Kind::failed}}) {
    Search search(cube(2));
    search.run(14, [&](const Point&) { return result; });
    const Point next = search.peek(14).value();
    for (const Point& other : search.points)
      EXPECT_GT(std::hypot(next[0] - other[0], next[1] - other[1]), 0.05);
  }
}

TEST(Gp, ProposesValidPointsWhateverTheResults) {
  const std::vector<double> numbers{0, 5e-324, -1e-300, 1, 1 + 1e-15, 1e13, 1.7e308, -1.7e308};
  for (const std::size_t objectives : {1, 2}) {
    Search search(every_kind(), {.startup_trials = 0});
    Random random(7, 0);
    const auto any = [&] { return numbers[random.index(numbers.size())]; };
    search.run(12, [&](const Point& point) {
      EXPECT_TRUE(search.layout.point_of(search.layout.text_of(point)));
      const auto kind = random.index(2) == 0 ? Kind::complete : static_cast<Kind>(random.index(5));
      if (kind != Kind::complete) return Feedback{kind, {}, {}, any(), any()};
      Feedback feedback{kind, {any(), any()}, {any()}};
      feedback.losses.resize(objectives);
      return feedback;
    });
  }
}

TEST(Gp, ProposesOnlyWhatPassesTheFilter) {
  Search search(cube(2));
  search.run(10, in_bowl);
  search.allows = [](const Point& point) { return point[0] > 0.5; };
  EXPECT_LT(search.run(6, in_bowl), 0.06);
  EXPECT_EQ(search.among_last(6, search.allows), 6);
  search.allows = [](const Point&) { return false; };
  EXPECT_EQ(search.peek(16), std::nullopt);
}

TEST(Gp, StillGuidesWithThousandsOfTrialsOrHundredsOfDimensions) {
  for (const auto& [dimensions, trials, near] : {std::tuple(2, 3'000, 1e-4), std::tuple(200, 150, 0.05)}) {
    Search search(cube(dimensions));
    Random random(8, 0);
    for (int number = 0; number < trials; ++number) {
      Point point(dimensions);
      for (double& value : point) value = random.uniform();
      search.model->add(number, point);
      search.model->tell(number, in_bowl(point));
    }
    EXPECT_LT(bowl(search.peek(trials).value()), near) << dimensions << " dimensions";
  }
}

}  // namespace
}  // namespace gpuherd::search
