#include "search/gp/minimise.hpp"

#include <algorithm>
#include <cmath>

namespace gpuherd::search::gp {
namespace {

constexpr std::size_t remembered_steps = 8;
constexpr int max_backtracks = 12;
/// Armijo's rule: a step must gain this share of what the gradient promised.
constexpr double least_share = 1e-4;
/// In first steps.
constexpr double longest_step = 4;

struct Place {
  Vector point;
  Vector gradient;
  double value = 0;
};

Vector difference(Vector left, const Vector& right) {
  add_scaled(left, -1, right);
  return left;
}

/// What the latest steps have shown of the second derivatives.
class Curvature {
 public:
  /// Until it learns better, a step is `stride` times the gradient.
  explicit Curvature(double stride) : stride_(stride) {}

  void learn(Vector move, Vector turn) {
    const double bend = dot(move, turn);
    const double sharpness = dot(turn, turn);
    if (bend <= 1e-10 * std::sqrt(sharpness * dot(move, move))) {
      // The slope is getting steeper, so no minimum is near.
      steps_.clear();
      stride_ *= 3;
      return;
    }
    if (steps_.size() == remembered_steps) steps_.erase(steps_.begin());
    steps_.push_back({std::move(move), std::move(turn), bend});
    stride_ = bend / sharpness;
  }

  /// The inverse Hessian times `gradient`.
  [[nodiscard]] Vector apply(Vector gradient) const {
    Vector shares(steps_.size());
    for (std::size_t at = steps_.size(); at-- > 0;) {
      shares[at] = dot(steps_[at].move, gradient) / steps_[at].bend;
      add_scaled(gradient, -shares[at], steps_[at].turn);
    }
    for (double& slope : gradient) slope *= stride_;
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      add_scaled(gradient, shares[at] - dot(steps_[at].turn, gradient) / steps_[at].bend, steps_[at].move);
    }
    return gradient;
  }

 private:
  struct Step {
    Vector move;
    Vector turn;  ///< Of the gradient.
    double bend = 0;
  };

  std::vector<Step> steps_;
  double stride_;
};

class Descent {
 public:
  Descent(const Smooth& function, const std::vector<Interval>& box, Effort effort)
      : function_(function), box_(box), effort_(effort) {}

  Vector from(Vector start) {
    Place here = visit(std::move(start));
    const Vector slope = unpinned(here.gradient, here);
    Curvature curvature(effort_.first_step / std::sqrt(dot(slope, slope)));
    // One small gain may be a poor guess at the curvature, and not the end.
    for (int small_gains = 0; small_gains < 2 && std::isfinite(here.value);) {
      std::optional<Place> next = step(here, unpinned(curvature.apply(unpinned(here.gradient, here)), here));
      if (!next) break;
      small_gains = here.value - next->value < effort_.least_gain ? small_gains + 1 : 0;
      curvature.learn(difference(next->point, here.point),
                      unpinned(difference(next->gradient, here.gradient), here));
      here = std::move(*next);
    }
    return here.point;
  }

 private:
  Place visit(Vector point) {
    --effort_.evaluations;
    for (std::size_t at = 0; at < point.size(); ++at)
      point[at] = std::clamp(point[at], box_[at].low, box_[at].high);
    Vector gradient(point.size());
    const double value = function_(point, gradient);
    return {std::move(point), std::move(gradient), value};
  }

  /// `vector` without the coordinates that the slope presses against a wall.
  [[nodiscard]] Vector unpinned(Vector vector, const Place& place) const {
    for (std::size_t at = 0; at < vector.size(); ++at) {
      if (place.point[at] == (place.gradient[at] > 0 ? box_[at].low : box_[at].high)) vector[at] = 0;
    }
    return vector;
  }

  std::optional<Place> step(const Place& here, const Vector& uphill) {
    const double length = std::sqrt(dot(uphill, uphill));
    if (!std::isnormal(length)) return std::nullopt;
    double share = std::min(1.0, longest_step * effort_.first_step / length);
    for (int tries = 0; tries < max_backtracks && effort_.evaluations > 0; ++tries) {
      Vector point = here.point;
      add_scaled(point, -share, uphill);
      Place next = visit(std::move(point));
      const double promised = dot(here.gradient, difference(here.point, next.point));
      const double gained = here.value - next.value;
      if (gained > 0 && gained >= least_share * promised) return next;
      // To the bottom of the parabola that fits, within reason.
      const double bottom = promised / (2 * (promised - gained));
      share *= bottom > 0.1 ? std::min(bottom, 0.5) : 0.1;
    }
    return std::nullopt;
  }

  const Smooth& function_;
  const std::vector<Interval>& box_;
  Effort effort_;
};

}  // namespace

Vector minimise(const Smooth& function, Vector start, const std::vector<Interval>& box, Effort effort) {
  return Descent(function, box, effort).from(std::move(start));
}

}  // namespace gpuherd::search::gp
