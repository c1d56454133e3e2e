#pragma once

#include <optional>
#include <vector>

#include "search/gp/process.hpp"
#include "search/gp/warp.hpp"

namespace gpuherd::search::gp {

/// What the values measure, which decides the priors.
enum class Quantity {
  loss,
  excess,   ///< Over the bound of a constraint.
  failure,  ///< 1 for a trial that failed, and 0 for one that did not.
};

/// The kernel describes the warped values.
struct Fit {
  Kernel kernel;
  Warp warp;
};

/// How badly a fit explains some values: minus its log posterior, but for a constant. Its *settings* are the
/// logarithms of each stiffness, the signal and the noise, and then the bend.
class Misfit {
 public:
  /// There is a value for each site, and at least one.
  Misfit(Quantity quantity, const Vector& caps, const std::vector<Vector>& sites, Vector values);

  double operator()(const Vector& settings, Vector& gradient) const;

  /// The best fit that a descent finds. It always starts at the same place, so the values alone decide.
  [[nodiscard]] Fit least() const;

 private:
  struct Solution;

  [[nodiscard]] std::optional<Solution> solve(const Vector& settings) const;
  [[nodiscard]] Kernel kernel_of(const Vector& settings) const;
  double add_priors(const Vector& settings, Vector& gradient) const;

  Quantity quantity_;
  Vector caps_;
  Vector values_;
  Matrix gaps_;  ///< The squared differences on each axis, with a row for each pair of sites.
};

}  // namespace gpuherd::search::gp
