#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "core/peak/model.hpp"
#include "core/printers.hpp"

namespace gpuherd::core {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;
using testing::Optional;

Bytes mib(double count) { return {std::llround(count * (1 << 20))}; }

/// A bound that holds `peak`, and reserves at most `most` times that.
auto covers(Bytes peak, double most = 1.3) {
  return Optional(AllOf(Ge(peak), Le(Bytes{std::llround(static_cast<double>(peak.count) * most)})));
}

std::string sized(double size) { return strfmt(R"({{"x":{}}})", size); }

std::string trial(int batch, double lr = 0.02, int seed = 777'001, std::string_view optimizer = "sgd") {
  return strfmt(R"({{"batch":{},"lr":{},"seed":{},"optimizer":"{}"}})", batch, lr, seed, optimizer);
}

Bytes peak_at(int batch) { return mib(900 + 30 * batch); }

/// Six trials in which only the batch size matters.
PeakModel swept() {
  PeakModel model;
  model.add(trial(32, 1e-3, 48'211, "sgd"), peak_at(32));
  model.add(trial(128, 3e-5, 90'417, "adam"), peak_at(128));
  model.add(trial(64, 4e-2, 13'873, "adam"), peak_at(64));
  model.add(trial(128, 7e-3, 55'109, "sgd"), peak_at(128));
  model.add(trial(32, 2e-4, 71'333, "adam"), peak_at(32));
  model.add(trial(64, 9e-5, 26'947, "sgd"), peak_at(64));
  return model;
}

TEST(PeakModel, KnowsNothingBeforeARunFinishes) {
  PeakModel model;
  model.add_shortfall(sized(8), 1_GiB);
  EXPECT_EQ(model.bound(sized(4)), std::nullopt);
  EXPECT_EQ(model.largest(), std::nullopt);
}

TEST(PeakModel, GivesPlainJobsTheLargestPeakWithASmallMargin) {
  PeakModel model;
  model.add("{}", 4000_MiB);
  EXPECT_THAT(model.bound("{}"), covers(4100_MiB, 1.1));
  model.add("", 4200_MiB);
  model.add("{}", 3900_MiB);
  EXPECT_THAT(model.bound("{}"), covers(4300_MiB, 1.1));
  EXPECT_EQ(model.largest(), 4200_MiB);
}

TEST(PeakModel, FindsTheParameterThatMatters) {
  const PeakModel model = swept();
  for (const int batch : {4, 32, 96, 128, 256}) {
    EXPECT_THAT(model.bound(trial(batch, 1e-8, 2'000'000'011)), covers(peak_at(batch), 1.5)) << batch;
  }
}

TEST(PeakModel, OneRunServesAnotherLearningRateAndSeed) {
  PeakModel model;
  model.add(trial(32, 1e-5, 48'211), 2_GiB);
  EXPECT_THAT(model.bound(trial(32, 0.1, 17)), covers(2100_MiB));
  EXPECT_THAT(model.bound(trial(64)), covers(4_GiB));
  EXPECT_EQ(model.bound(trial(256)), std::nullopt);
}

TEST(PeakModel, DeclinesAFarSizeAnUnseenWordAndAnotherSpace) {
  const PeakModel model = swept();
  EXPECT_EQ(model.bound(trial(1024)), std::nullopt);
  EXPECT_EQ(model.bound(trial(32, 0.1, 1, "shampoo")), std::nullopt);
  EXPECT_EQ(model.bound("{}"), std::nullopt);
  EXPECT_EQ(model.bound(R"({"lr":0.1,"seed":1,"optimizer":"sgd"})"), std::nullopt);
  EXPECT_EQ(model.bound(R"({"batch":32,"lr":0.1,"seed":1,"optimizer":"sgd","depth":2})"), std::nullopt);
}

TEST(PeakModel, APlainJobAndASweepDoNotSpoilEachOther) {
  PeakModel model = swept();
  model.add("{}", 20_GiB);
  EXPECT_THAT(model.bound("{}"), covers(20_GiB));
  EXPECT_THAT(model.bound(trial(64)), covers(peak_at(64), 1.5));
}

TEST(PeakModel, IgnoresCountersAndNamesOnceTheyAreShownNotToMatter) {
  const auto named = [](int batch, int run) {
    return strfmt(R"({{"batch":{},"seed":{},"name":"run-{}"}})", batch, run, run);
  };
  PeakModel model;
  for (int run = 0; run < 10; ++run) model.add(named(32 << run % 3, run), peak_at(32 << run % 3));
  EXPECT_THAT(model.bound(named(64, 1000)), covers(peak_at(64)));
}

TEST(PeakModel, FollowsMemoryThatFallsOrGrowsWithASquare) {
  for (const double power : {-2.0, -1.0, 2.0}) {
    const auto peak = [&](double size) { return mib(700 + 3000 * std::pow(size / 8, power)); };
    PeakModel model;
    for (const double size : {4, 16, 8, 12, 6}) model.add(sized(size), peak(size));
    for (const double size : {3, 10, 24}) {
      EXPECT_THAT(model.bound(sized(size)), covers(peak(size), 1.5)) << size << " to the " << power;
    }
    EXPECT_EQ(model.bound(sized(power < 0 ? 0.5 : 128)), std::nullopt);
  }
}

TEST(PeakModel, LooksInsideNestedChoicesAndLists) {
  const auto conv = [](int width) {
    return strfmt(R"({{"net":{{"_name":"conv","widths":[8,{}]}}}})", width);
  };
  const std::string linear = R"({"net":{"_name":"linear"}})";
  PeakModel model;
  for (const int width : {64, 256, 32, 128}) {
    model.add(conv(width), peak_at(width));
    model.add(linear, 1000_MiB);
  }
  EXPECT_THAT(model.bound(conv(192)), covers(peak_at(192)));
  EXPECT_THAT(model.bound(linear), covers(1000_MiB));
  EXPECT_EQ(model.bound(R"({"net":{"_name":"conv","widths":[8,64,64]}})"), std::nullopt);
}

TEST(PeakModel, AShortfallCoversItsLikeAndBeyondButNothingSmaller) {
  PeakModel model = swept();
  model.add_shortfall(trial(256, 0.3, 99'991, "adam"), 20_GiB);
  model.add(trial(128), peak_at(128));
  EXPECT_EQ(model.bound(trial(256)), std::nullopt);
  EXPECT_EQ(model.bound(trial(384)), std::nullopt);
  EXPECT_THAT(model.bound(trial(96)), covers(peak_at(96)));
  EXPECT_EQ(model.largest(), peak_at(128));
}

TEST(PeakModel, AFinishedRunLiftsAShortfall) {
  PeakModel model = swept();
  const std::string failed = trial(256, 0.3, 99'991);
  model.add_shortfall(failed, 20_GiB);
  model.add(trial(256), peak_at(256));
  EXPECT_THAT(model.bound(trial(256, 0.001)), covers(peak_at(256)));
  EXPECT_EQ(model.bound(failed), std::nullopt);
  model.add(failed, 21_GiB);
  EXPECT_THAT(model.bound(failed), covers(21_GiB, 1.6));
}

TEST(PeakModel, FallsBackToTheLargestPeakWhenReadingsAreNoise) {
  std::mt19937 random(1);
  PeakModel model;
  for (int run = 0; run < 30; ++run)
    model.add(trial(32 << run % 4, 0.01 / (run + 1)), mib(2000 + random() % 8000));
  for (const int batch : {32, 256}) EXPECT_THAT(model.bound(trial(batch)), covers(*model.largest(), 1.1));
}

TEST(PeakModel, WidensItsMarginAfterAnError) {
  PeakModel model;
  for (int run = 0; run < 40; ++run) model.add(sized(32 << run % 4), peak_at(32 << run % 4));
  const Bytes surprise = mib(1.18 * (900 + 30 * 48));
  ASSERT_LT(model.bound(sized(48)), surprise);
  model.add(sized(48), surprise);
  EXPECT_THAT(model.bound(sized(96)), covers(mib(1.15 * (900 + 30 * 96))));
}

TEST(PeakModel, ForgetsTheOldestRuns) {
  PeakModel model;
  model.add("{}", 9_GiB);
  for (std::size_t run = 1; run < PeakModel::max_runs; ++run) model.add("{}", 1_GiB);
  const PeakModel copy = model;
  model.add("{}", 1_GiB);
  EXPECT_EQ(copy.largest(), 9_GiB);
  EXPECT_EQ(model.largest(), 1_GiB);
}

TEST(PeakModel, TakesAnyTextAndAnyPeak) {
  std::string wide = R"({"k":0)";
  for (int key = 0; key < 5000; ++key) wide += strfmt(R"(,"k{}":{})", key, key);
  const std::vector<std::string> texts{wide + "}",       wide.substr(0, wide.find(R"(,"k300")")) + "}",
                                       "[1,2]",          std::string(5000, '['),
                                       "\xff",           R"({"x":NaN})",
                                       R"({"x":1e999})", R"({"x":null})",
                                       sized(1.7e308),   sized(5e-324),
                                       sized(-1e300),    sized(0)};
  const std::vector<Bytes> peaks{Bytes{-1}, Bytes{1}, 3_GiB, max_bytes, Bytes{}};
  PeakModel model;
  for (std::size_t run = 0; run < 2 * texts.size(); ++run) {
    const std::string& text = texts[run % texts.size()];
    const Bytes peak = peaks[run % peaks.size()];
    model.add(text, peak);
    EXPECT_THAT(model.bound(text), Optional(AllOf(Ge(peak), Le(max_bytes)))) << run;
  }
}

TEST(PeakModel, MostTrialsOfRandomSweepsGetATightBoundThatHolds) {
  int asked = 0;
  int bounded = 0;
  int too_low = 0;
  double reserved = 0;
  for (unsigned seed = 1; seed <= 10; ++seed) {
    std::mt19937 random(seed);
    const auto unit = [&] { return static_cast<double>(random() % 1000) / 1000; };
    const double fixed = 500 + 2000 * unit();
    const double each = 1 + 8 * unit();
    PeakModel model;
    for (int run = 0; run < 30; ++run) {
      const int batch = 32 << random() % 5;
      const int layers = 2 + static_cast<int>(random() % 7);
      const double lr = std::pow(10, -1 - 5 * unit());
      const std::string params =
          strfmt(R"({{"a":{}.0,"b":{},"c":{},"d":{},"e":{}}})", batch, layers, lr, random(), run % 2 == 0);
      const Bytes peak = mib((fixed + each * batch * layers) * (1 + 0.04 * unit()));
      if (run >= 8) {
        ++asked;
        if (const std::optional<Bytes> bound = model.bound(params)) {
          ++bounded;
          too_low += *bound < peak ? 1 : 0;
          reserved += static_cast<double>(bound->count) / static_cast<double>(peak.count);
        }
      }
      model.add(params, peak);
    }
  }
  EXPECT_GE(bounded, 0.95 * asked);
  EXPECT_LE(too_low, 0.02 * bounded);
  EXPECT_LE(reserved / bounded, 1.25);
}

}  // namespace
}  // namespace gpuherd::core
