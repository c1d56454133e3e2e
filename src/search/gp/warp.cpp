#include "search/gp/warp.hpp"

#include <algorithm>
#include <cmath>

namespace gpuherd::search::gp {
namespace {

/// In ranges. It keeps a value far outside them finite.
constexpr double furthest_share = 1e3;

}  // namespace

Warp::Warp(const Vector& values, double bend) : gain_(std::exp(bend)) {
  const auto [least, greatest] = std::ranges::minmax(values);
  least_ = least;
  if (greatest == least) {
    gain_ = 1;
    return;
  }
  range_ = greatest - least;
  const auto count = static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) {
    const double height = bent(value);
    mean_ += height / count;
    squares += height * height / count;
  }
  deviation_ = std::sqrt(squares - mean_ * mean_);
}

double Warp::bent(double value) const {
  const double gained = gain_ * std::clamp((value - least_) / range_, -furthest_share, furthest_share);
  return gained > 0 ? std::log1p(gained) : gained;
}

Warp::Effect Warp::effect(const Vector& values) const {
  const auto count = static_cast<double>(values.size());
  Effect effect{.log_stretch = count * std::log(gain_ / deviation_)};
  double mean_rise = 0;
  for (const double value : values) {
    const double height = bent(value);
    const double rise = -std::expm1(-height);
    effect.values.push_back((height - mean_) / deviation_);
    effect.values_by_bend.push_back(rise);
    effect.log_stretch -= height;
    mean_rise += rise / count;
  }
  const double widening = dot(effect.values, effect.values_by_bend) / count / deviation_;
  for (double& rise : effect.values_by_bend) rise = (rise - mean_rise) / deviation_;
  add_scaled(effect.values_by_bend, -widening, effect.values);
  effect.log_stretch_by_bend = count * (1 - mean_rise - widening);
  return effect;
}

}  // namespace gpuherd::search::gp
