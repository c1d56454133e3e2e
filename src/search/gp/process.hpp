#pragma once

#include <vector>

#include "search/gp/algebra.hpp"

namespace gpuherd::search::gp {

/// What is believed of a function before any of its values are known.
struct Kernel {
  Vector caps;       ///< As `Axes` gives them.
  Vector stiffness;  ///< For each axis, 1 over the square of its length scale.
  double mean = 0;
  double signal = 1;  ///< The variance of the function.
  double noise = 0;   ///< The variance of a measurement.
};

/// Of the function at one site, without the noise.
struct Belief {
  double mean = 0;
  double deviation = 1;
};

/// A number that is made from a belief, and its derivatives.
struct Score {
  double value = 0;
  double by_mean = 0;
  double by_deviation = 0;
};

/// A Gaussian process that has seen some values.
class Process {
 public:
  /// All that is worked out about a site on the way to the belief.
  struct Forecast {
    Belief belief;
    Vector slopes;
    Vector explained;
  };

  /// The first sites have `values`. Any others are taken to give just what is expected of them, which leaves
  /// the mean as it is but removes the doubt that would draw a second trial there.
  Process(Kernel kernel, const std::vector<Vector>& sites, Vector values);

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] Forecast at(const Vector& site) const;

  /// Adds the derivatives of `score` by the coordinates of `site`. Those of choices mean nothing.
  void add_gradient(const Vector& site, Forecast forecast, Score score, Vector& gradient) const;

 private:
  Kernel kernel_;
  Matrix sites_;  ///< A row for each.
  Cholesky covariance_;
  Vector weights_;
};

}  // namespace gpuherd::search::gp
