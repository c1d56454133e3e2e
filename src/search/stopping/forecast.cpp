#include "search/stopping/forecast.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace gpuherd::search {
namespace {

/// A family is plausible while its error is within this factor of the least.
constexpr double plausible_error = 2;

/// A falling curve, up to its level and its height. `t` is 1 at the latest point.
using Family = double (*)(double t, double bend);

constexpr std::array<Family, 4> families{
    [](double t, double bend) { return std::pow(t, -bend); },                 // A power law.
    [](double t, double bend) { return std::exp(-2 * bend * t); },            // Decay to a level.
    [](double t, double bend) { return -std::log(t + bend * bend / 16); },    // No level at all.
    [](double t, double bend) { return 1 / (1 + 4 * bend * bend * t * t); },  // A slow start.
};

struct Fit {
  double error = 0;  ///< The root of the mean square.
  double gain = 0;   ///< How much further it falls before the end.
};

/// Level and height enter linearly, so each shape has a closed form, and no fit can fail to converge.
/// Late points weigh more: the first few often lie far above the rest, and say little about the end.
Fit fit(std::span<const CurvePoint> curve, double end, Family family, double bend) {
  double weights = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  const double now = family(1, bend);
  for (const auto& [t, loss] : curve) {
    const double weight = t * t;
    const double shape = family(t, bend) - now;
    weights += weight;
    x += weight * shape;
    y += weight * loss;
    xx += weight * shape * shape;
    xy += weight * shape * loss;
    yy += weight * loss * loss;
  }
  const double covariance = xy - x * y / weights;
  const double spread = xx - x * x / weights;
  const double height = spread > 0 ? covariance / spread : 0;
  const double residue = std::max(yy - y * y / weights - height * covariance, 0.0);
  return {.error = std::sqrt(residue / weights), .gain = height * (now - family(end, bend))};
}

/// The family's closest shape, found by ever smaller changes to its bend.
Fit best_fit(std::span<const CurvePoint> curve, double end, Family family) {
  double bend = 1;
  Fit best = fit(curve, end, family, bend);
  for (const double factor : {4.0, 2.0, 1.4, 1.2}) {
    for (const double other : {bend / factor, bend * factor}) {
      const Fit tried = fit(curve, end, family, other);
      if (tried.error >= best.error) continue;
      best = tried;
      bend = other;
      break;
    }
  }
  return best;
}

}  // namespace

std::optional<double> forecast(std::span<const CurvePoint> curve, double end) {
  if (curve.size() < least_points_to_forecast) return std::nullopt;
  const CurvePoint latest = curve.back();
  const double fallen = curve.front().value - latest.value;
  if (fallen == 0) return latest.value;
  if (!std::isfinite(fallen)) return std::nullopt;

  // On the unit square, the fit is the same for any sign and size of loss.
  std::vector<CurvePoint> scaled;
  for (const auto& [step, loss] : curve)
    scaled.push_back({step / latest.step, (loss - latest.value) / fallen});
  std::array<Fit, families.size()> fits;
  std::ranges::transform(families, fits.begin(),
                         [&](Family family) { return best_fit(scaled, end / latest.step, family); });

  const double least_error = std::ranges::min(fits, {}, &Fit::error).error;
  double gain = 0;
  for (const Fit& shape : fits) {
    if (shape.error <= plausible_error * least_error) gain = std::max(gain, shape.gain + shape.error);
  }
  return latest.value - gain * fallen;
}

}  // namespace gpuherd::search
