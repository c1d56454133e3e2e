#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "search/gp/acquisition.hpp"
#include "search/gp/fit.hpp"
#include "search/gp/losses.hpp"
#include "search/gp/minimise.hpp"

namespace gpuherd::search::gp {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Two numbers and a choice of three.
const Vector caps{infinity, infinity, 1};

std::vector<Vector> some_sites(int count) {
  Random random(1, 0);
  std::vector<Vector> sites;
  for (int at = 0; at < count; ++at) sites.push_back({random.uniform(), random.uniform(), at % 3 * 1.0});
  return sites;
}

Vector values_at(const std::vector<Vector>& sites, const std::function<double(const Vector&)>& function) {
  Vector values;
  for (const Vector& site : sites) values.push_back(function(site));
  return values;
}

double wave(const Vector& site) { return std::sin(6 * site[0]) + site[1] * site[2]; }

void expect_true_gradient(const Smooth& function, const Vector& point, std::size_t axes) {
  constexpr double step = 1e-6;
  Vector gradient(point.size());
  Vector ignored(point.size());
  function(point, gradient);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    Vector above = point;
    Vector below = point;
    above[axis] += step;
    below[axis] -= step;
    const double slope = (function(above, ignored) - function(below, ignored)) / (2 * step);
    EXPECT_NEAR(gradient[axis], slope, 1e-5 * (1 + std::abs(slope))) << "axis " << axis;
  }
}

TEST(GpFit, HasTheGradientOfItsValue) {
  const std::vector<Vector> sites = some_sites(14);
  for (const Quantity quantity : {Quantity::loss, Quantity::failure}) {
    const Misfit misfit(quantity, caps, sites, values_at(sites, wave));
    expect_true_gradient(misfit, {1, -0.5, 0.2, 0.3, -4, 1.5}, 6);
    expect_true_gradient(misfit, {-1, 2, -2, -1, -1, -3}, 6);
  }
}

TEST(GpFit, FindsTheAxisThatMattersAndTheNoise) {
  const std::vector<Vector> sites = some_sites(60);
  Random random(2, 0);
  const Vector values =
      values_at(sites, [&](const Vector& site) { return std::sin(6 * site[0]) + 0.1 * random.normal(); });
  const Fit fit = Misfit(Quantity::loss, caps, sites, values).least();
  EXPECT_GT(fit.kernel.stiffness[0], 20 * fit.kernel.stiffness[1]);
  EXPECT_NEAR(std::sqrt(fit.kernel.noise), fit.warp(0.1) - fit.warp(0), 0.05);
}

TEST(GpFit, TakesLogarithmsOnlyWhereTheyHelp) {
  const std::vector<Vector> sites = some_sites(40);
  const auto warp_for = [&](const auto& function) {
    return Misfit(Quantity::loss, caps, sites, values_at(sites, function)).least().warp;
  };
  const Warp steep = warp_for([](const Vector& site) { return std::pow(10, 8 * site[0]); });
  EXPECT_NEAR((steep(1e7) - steep(1e6)) / (steep(1e5) - steep(1e4)), 1, 0.3);
  const Warp plain = warp_for([](const Vector& site) { return site[0]; });
  EXPECT_NEAR((plain(0.9) - plain(0.8)) / (plain(0.2) - plain(0.1)), 1, 0.3);
}

TEST(GpProcess, KnowsItsValuesAndDoubtsTheRest) {
  const Process process({caps, {9, 9, 1}, 2, 4, 1e-8}, {{0.1, 0.1, 0}, {0.3, 0.2, 0}}, {-1, 5});
  EXPECT_NEAR(process.at({0.3, 0.2, 0}).belief.mean, 5, 1e-6);
  EXPECT_NEAR(process.at({0.3, 0.2, 0}).belief.deviation, 1e-4, 1e-6);
  EXPECT_NEAR(process.at({9, 9, 0}).belief.mean, 2, 1e-6);
  EXPECT_NEAR(process.at({9, 9, 0}).belief.deviation, 2, 1e-6);
  EXPECT_EQ(process.at({0.3, 0.2, 1}).belief.mean, process.at({0.3, 0.2, 7}).belief.mean);
}

TEST(GpProcess, ASiteWithoutAValueRemovesDoubtAndLeavesTheMean) {
  const Kernel kernel{caps, {9, 9, 1}, 0, 1, 1e-2};
  const Vector known{0.1, 0.1, 0};
  const Vector pending{0.4, 0.2, 0};
  const Belief before = Process(kernel, {known}, {-1}).at(pending).belief;
  const Belief after = Process(kernel, {known, pending, pending}, {-1}).at(pending).belief;
  EXPECT_NEAR(after.mean, before.mean, 1e-9);
  EXPECT_LT(after.deviation, before.deviation / 100);
}

TEST(GpAcquisition, HasTheGradientOfItsValue) {
  const std::vector<Vector> sites = some_sites(12);
  const Process process({caps, {5, 2, 0.5}, 0.2, 1.5, 1e-4}, sites, values_at(some_sites(10), wave));
  using enum GpOptions::Utility;
  for (const auto utility : {expected_improvement, confidence_bound, chance_of_improvement}) {
    for (const double bar : {1.0, -0.5, -40.0}) {
      const std::vector<Aim> aims{{process, bar, utility, 2}, {process, 0.3}};
      expect_true_gradient([&](const Vector& site, Vector& gradient) { return worth(aims, site, &gradient); },
                           {0.37, 0.61, 1}, 2);
    }
  }
}

TEST(GpAcquisition, IsAccurateFarIntoTheTail) {
  // Long doubles reach far enough to use the plain formulas.
  for (const double z : {3.0, 0.0, -5.0, -24.9, -25.1, -40.0, -100.0}) {
    const long double mass = std::erfc(-z / std::sqrt(2.0L)) / 2;
    const long double density = std::exp(-1.0L * z * z / 2) / std::sqrt(2 * std::acos(-1.0L));
    const Belief belief{7 - 2 * z, 2};
    EXPECT_NEAR(log_expected_improvement(belief, 7).value, std::log(2 * (density + z * mass)), 1e-8) << z;
    EXPECT_NEAR(log_chance_below(belief, 7).value, std::log(mass), 1e-8) << z;
  }
  const Score hopeless = log_expected_improvement({1e9, 1}, 0);
  EXPECT_DOUBLE_EQ(hopeless.value, -5e17);
  EXPECT_DOUBLE_EQ(hopeless.by_mean, -1e9);
}

double valley(const Vector& x, Vector& gradient) {
  const double off = x[1] - x[0] * x[0];
  gradient = {-400 * off * x[0] - 2 * (1 - x[0]), 200 * off};
  return 100 * off * off + (1 - x[0]) * (1 - x[0]);
}

TEST(GpMinimise, FollowsACurvedValleyToItsEndOrToAWall) {
  EXPECT_THAT(minimise(valley, {-1.2, 1}, {{-2, 2}, {-2, 2}}, {}),
              ElementsAre(DoubleNear(1, 1e-5), DoubleNear(1, 1e-5)));
  EXPECT_THAT(minimise(valley, {-1.2, 1}, {{-2, 0.5}, {-2, 2}}, {}),
              ElementsAre(0.5, DoubleNear(0.25, 1e-5)));
}

TEST(GpMinimise, KeepsToItsEffortAndToWhereThereAreValues) {
  int calls = 0;
  const auto cliff = [&](const Vector& x, Vector& gradient) {
    ++calls;
    gradient = {-1};
    return x[0] < 3 ? -x[0] : infinity;
  };
  const double end = minimise(cliff, {0}, {{0, 10}}, {.evaluations = 30})[0];
  EXPECT_THAT(end, testing::AllOf(testing::Gt(2.5), testing::Lt(3)));
  EXPECT_LE(calls, 30);
}

Readings losses_for(const std::vector<Feedback>& trials) {
  std::vector<const Feedback*> pointers;
  for (const Feedback& trial : trials) pointers.push_back(&trial);
  Random random(0, 0);
  return losses_of(pointers, random);
}

TEST(GpLosses, BringsDivergedOnesDownInOrder) {
  const Readings losses = losses_for(
      {Feedback::of(1), Feedback::of(3), Feedback::of(1e13), Feedback::of(1e300), {Feedback::Kind::failed}});
  EXPECT_THAT(losses, ElementsAre(1, 3, testing::Gt(3), testing::Lt(10), std::nullopt));
  EXPECT_LT(losses[2], losses[3]);
}

TEST(GpLosses, RanksPrunedTrialsByHowFarTheyCameAndNeverFirst) {
  const auto pruned = [](double step, double loss) {
    return Feedback{Feedback::Kind::pruned, {loss}, {}, step, loss};
  };
  const Readings losses = losses_for(
      {Feedback::of(1), Feedback::of(2), Feedback::of(3), pruned(9, 5), pruned(3, 0), pruned(3, 4)});
  EXPECT_LT(losses[1], losses[3]);
  EXPECT_LT(losses[3], losses[4]);
  EXPECT_LT(losses[4], losses[5]);
}

}  // namespace
}  // namespace gpuherd::search::gp
