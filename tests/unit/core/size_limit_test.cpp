#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "core/size/limit.hpp"

namespace gpuherd::core {
namespace {

using testing::IsEmpty;

constexpr double room_gib = 24;
constexpr std::array batches{32, 64, 128, 256, 512, 1024};
constexpr std::array rates{0.1, 0.01, 0.001, 0.0001};

Bytes gib(double count) { return {std::llround(count * (1 << 30))}; }

struct Point {
  std::string params;
  double need = 0;  ///< In GiB.
};

/// From 256 on it does not fit, unless `more` scales it down.
Point batch(int size, double rate = 0.01, std::string_view more = "", double scale = 1) {
  return {strfmt(R"({{"batch":{},"lr":{}{}}})", size, rate, more), 0.4 + 0.12 * size * scale};
}

std::string width(double value) { return strfmt(R"({{"width":{}}})", value); }

/// A sweep that runs one trial at a time.
struct Trials {
  explicit Trials(bool with_peaks) : measured(with_peaks) { limit.set_room(gib(room_gib)); }

  void run(const Point& point) {
    if (point.need > room_gib) return ++failed, fail(point);
    limit.fitted(count++, point.params, measured ? std::optional(gib(point.need)) : std::nullopt);
  }
  void fail(const Point& point) { limit.too_big(count++, point.params); }
  bool rules_out(const Point& point) { return limit.rules_out(point.params); }

  /// Runs all that is not ruled out when its turn comes. Returns the points that were skipped, but fit.
  std::vector<std::string> search(const std::vector<Point>& points) {
    std::vector<std::string> hidden;
    for (const Point& point : points) {
      if (!rules_out(point)) {
        run(point);
      } else if (point.need <= room_gib) {
        hidden.push_back(point.params);
      }
    }
    return hidden;
  }

  SizeLimit limit;
  bool measured;
  int count = 0;
  int failed = 0;
};

std::vector<Point> batches_within_rates() {
  std::vector<Point> points;
  for (const double rate : rates) {
    for (const int size : batches) points.push_back(batch(size, rate));
  }
  return points;
}

/// Each batch size at two rates, for each value of one more parameter, which scales the memory.
std::vector<Point> batches_within(std::initializer_list<std::pair<const char*, double>> values) {
  std::vector<Point> points;
  for (const auto& [more, scale] : values) {
    for (const int size : batches) {
      for (const double rate : {0.01, 0.001}) points.push_back(batch(size, rate, more, scale));
    }
  }
  return points;
}

class SizeLimitSweep : public testing::TestWithParam<bool> {
 protected:
  Trials trials{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Peaks, SizeLimitSweep, testing::Bool(),
                         [](const auto& peaks) { return peaks.param ? "Measured" : "Unmeasured"; });

TEST_P(SizeLimitSweep, AGridWithTheBatchInsideWastesAtMostThreeTrials) {
  EXPECT_THAT(trials.search(batches_within_rates()), IsEmpty());
  EXPECT_LE(trials.failed, GetParam() ? 1 : 3);
}

TEST_P(SizeLimitSweep, AGridWithTheBatchOutsideWastesAtMostTwoTrials) {
  std::vector<Point> points = batches_within_rates();
  std::ranges::stable_sort(points, {}, &Point::need);
  EXPECT_THAT(trials.search(points), IsEmpty());
  EXPECT_LE(trials.failed, GetParam() ? 1 : 2);
}

TEST_P(SizeLimitSweep, ARandomOrderHidesNothingAndWastesFewTrials) {
  constexpr int seeds = 6;
  int failed = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::vector<Point> points = batches_within_rates();
    std::ranges::shuffle(points, std::mt19937(seed));
    Trials sweep(GetParam());
    EXPECT_THAT(sweep.search(points), IsEmpty()) << "seed " << seed;
    failed += sweep.failed;
  }
  EXPECT_LE(failed, 5 * seeds);
}

TEST_P(SizeLimitSweep, LearnsThatMoreAccumulationNeedsLess) {
  EXPECT_THAT(
      trials.search(batches_within({{R"(,"steps":1)", 1}, {R"(,"steps":2)", 0.5}, {R"(,"steps":4)", 0.25}})),
      IsEmpty());
  EXPECT_TRUE(trials.rules_out(batch(512, 0.003, R"(,"steps":1)")));
  EXPECT_FALSE(trials.rules_out(batch(1024, 0.01, R"(,"steps":8)")));
}

TEST_P(SizeLimitSweep, TwoModelsThatFailAlikeSayNothingOfAThird) {
  EXPECT_THAT(trials.search(batches_within(
                  {{R"(,"model":"a")", 1}, {R"(,"model":"b")", 0.9}, {R"(,"model":"c")", 0.3}})),
              IsEmpty());
  EXPECT_LE(trials.failed, 6);
  EXPECT_FALSE(trials.rules_out(batch(1024, 0.01, R"(,"model":"d")")));
}

TEST_P(SizeLimitSweep, TwoDepthsThatFailAlikeSayNothingOfASmallerOne) {
  EXPECT_THAT(trials.search(batches_within(
                  {{R"(,"layers":12)", 1.2}, {R"(,"layers":10)", 1}, {R"(,"layers":4)", 0.4}})),
              IsEmpty());
  EXPECT_TRUE(trials.rules_out(batch(1024, 0.003, R"(,"layers":10)")));
}

TEST_P(SizeLimitSweep, ASwitchThatSavesMemoryGetsItsChance) {
  EXPECT_THAT(trials.search(batches_within({{R"(,"amp":false)", 1}, {R"(,"amp":true)", 0.55}})), IsEmpty());
  EXPECT_LE(trials.failed, 4);
}

TEST_P(SizeLimitSweep, ABranchWithItsOwnParametersGetsItsChance) {
  EXPECT_THAT(trials.search(
                  batches_within({{"", 1}, {R"(,"lora":{"rank":64})", 0.6}, {R"(,"lora":{"rank":8})", 0.3}})),
              IsEmpty());
  EXPECT_TRUE(trials.rules_out(batch(1024, 0.003, R"(,"lora":{"rank":64})")));
}

TEST_P(SizeLimitSweep, ALargeBatchOfShortTextsStaysOpen) {
  EXPECT_THAT(trials.search(batches_within(
                  {{R"(,"length":1024)", 2}, {R"(,"length":512)", 1}, {R"(,"length":128)", 0.25}})),
              IsEmpty());
  EXPECT_TRUE(trials.rules_out(batch(512, 0.003, R"(,"length":768)")));
  EXPECT_FALSE(trials.rules_out(batch(1024, 0.01, R"(,"length":64)")));
}

TEST_P(SizeLimitSweep, RatesSeedsAndNamesAreNoWayOut) {
  std::mt19937 random(1);
  const auto drawn = [&](int size) {
    const double rate = std::pow(10, std::uniform_real_distribution(-5.0, -1.0)(random));
    const double dropout = std::uniform_real_distribution(0.0, 0.5)(random);
    const auto seed = random() % 1'000'000;
    return batch(size, rate, strfmt(R"(,"dropout":{},"seed":{},"name":"run{}")", dropout, seed, seed));
  };
  for (int i = 0; i < 20; ++i) trials.run(drawn(32 << i % 4));
  for (int i = 0; i < 20; ++i) {
    EXPECT_TRUE(trials.rules_out(drawn(256 << i % 3)));
    EXPECT_FALSE(trials.rules_out(drawn(128)));
  }
}

TEST_P(SizeLimitSweep, OneFailureByChanceHidesNothing) {
  for (const double rate : rates) trials.run(batch(32, rate));
  trials.fail(batch(64, 0.1));
  EXPECT_FALSE(trials.rules_out(batch(64)));
  EXPECT_FALSE(trials.rules_out(batch(128)));
}

TEST_P(SizeLimitSweep, ALargerTrialThatFitsLiftsAVeto) {
  for (const double rate : rates) trials.run(batch(32, rate));
  for (const double rate : rates) trials.fail(batch(64, rate));
  ASSERT_TRUE(trials.rules_out(batch(128, 0.003)));
  trials.run(batch(128));
  EXPECT_FALSE(trials.rules_out(batch(128, 0.003)));
}

TEST_P(SizeLimitSweep, NothingIsRuledOutUntilATrialHasFitted) {
  for (const int size : {256, 512, 1024}) {
    for (const double rate : rates) trials.run(batch(size, rate));
  }
  EXPECT_FALSE(trials.rules_out(batch(1024, 0.003)));
  trials.run(batch(32));
  EXPECT_TRUE(trials.rules_out(batch(1024, 0.003)));
}

TEST_P(SizeLimitSweep, TheOrderOfLearningMakesNoDifference) {
  const std::vector<Point> points = batches_within({{R"(,"amp":false)", 1}, {R"(,"amp":true)", 0.55}});
  Trials backwards(GetParam());
  for (int number = 0; number < 22; ++number) {
    trials.run(points[number]);
    backwards.count = 21 - number;
    backwards.fail(points[0]);
    --backwards.count;
    backwards.run(points[21 - number]);
    backwards.rules_out(points.back());
  }
  for (const Point& point : points)
    EXPECT_EQ(backwards.rules_out(point), trials.rules_out(point)) << point.params;
  EXPECT_TRUE(trials.rules_out(points.back()));
}

TEST(SizeLimit, ClosesWhatLiesPastATooBigWidthAndNothingUnderIt) {
  SizeLimit limit;
  int number = 0;
  for (const double value : {12.3, 81.9, 45.1, 93.4, 57.7, 70.2, 64.8}) {
    value > 60 ? limit.too_big(number++, width(value)) : limit.fitted(number++, width(value), std::nullopt);
  }
  for (const double value : {64.9, 75.0, 100.0}) EXPECT_TRUE(limit.rules_out(width(value))) << value;
  for (const double value : {0.0, 59.99, 64.7}) EXPECT_FALSE(limit.rules_out(width(value))) << value;
}

TEST(SizeLimit, PeaksAloneRuleOutWhatLiesWellPastTheRoom) {
  Trials trials(true);
  for (const int size : {32, 64}) trials.run(batch(size));
  EXPECT_FALSE(trials.rules_out(batch(1024)));
  trials.run(batch(128));
  EXPECT_TRUE(trials.rules_out(batch(512)));
  EXPECT_TRUE(trials.rules_out(batch(65'536)));
  EXPECT_FALSE(trials.rules_out(batch(256))) << "a third past the room may be only a cache";
  EXPECT_FALSE(trials.rules_out(batch(512, 0.01, R"(,"checkpointing":true)")));

  trials.limit.set_room(80_GiB);
  EXPECT_FALSE(trials.rules_out(batch(512)));
  trials.limit.set_room(std::nullopt);
  EXPECT_FALSE(trials.rules_out(batch(65'536)));
}

TEST(SizeLimit, AnUnmeasuredTrialThatFitsDiscreditsTheTrend) {
  Trials trials(true);
  for (const int size : {32, 64, 128}) trials.run(batch(size));
  trials.limit.fitted(3, batch(512).params, std::nullopt);
  EXPECT_FALSE(trials.rules_out(batch(1024)));
  trials.limit.forget(3);
  EXPECT_TRUE(trials.rules_out(batch(1024)));
}

TEST(SizeLimit, ScatteredPeaksPredictNothing) {
  Trials trials(true);
  for (int i = 0; i < 12; ++i)
    trials.run(batch(32 << i % 3, 0.01, "", std::array{0.5, 1.4, 0.8, 1.1}[i % 4]));
  EXPECT_FALSE(trials.rules_out(batch(1024)));
}

TEST(SizeLimit, FailuresThatThePeaksMakeImplausibleMustBeRepeatedMoreOften) {
  Trials trials(true);
  for (const double rate : rates) trials.run(batch(8, rate));
  for (const double rate : rates) trials.run(batch(16, rate));
  for (const double rate : rates) {
    EXPECT_FALSE(trials.rules_out(batch(32, rate)));
    trials.fail(batch(32, rate));
  }
  EXPECT_TRUE(trials.rules_out(batch(32, 0.003)));
}

TEST(SizeLimit, ALongSweepRemembersItsEarlyLessons) {
  SizeLimit limit;
  int number = 0;
  for (int i = 0; i < 100; ++i) limit.too_big(number++, width(99.5 - 0.39 * i));
  for (int i = 0; i < 1000; ++i) limit.fitted(number++, width(0.5 + i * 37 % 59), std::nullopt);
  EXPECT_TRUE(limit.rules_out(width(62.5)));
  EXPECT_FALSE(limit.rules_out(width(59.9)));
}

TEST(SizeLimit, OddParametersAndPeaksRuleNothingOut) {
  std::string wide = "{";
  for (int key = 0; key < 200; ++key) wide += strfmt(R"("k{}":{},)", key, key);
  const std::vector<std::string> odd{
      "", "{}", "[1]", "{", R"({"x":1e308})", R"({"x":-3})", wide + R"("x":1})"};
  SizeLimit limit;
  limit.set_room(24_GiB);
  int number = 0;
  for (const std::string& params : odd) {
    limit.too_big(number++, params);
    for (const Bytes peak : {Bytes{-1}, Bytes{}, 20_GiB, Bytes{INT64_MAX}})
      limit.fitted(number++, params, peak);
    for (const std::string& other : odd) EXPECT_FALSE(limit.rules_out(other)) << other;
  }
}

}  // namespace
}  // namespace gpuherd::core
