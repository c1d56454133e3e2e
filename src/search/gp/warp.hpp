#pragma once

#include "search/gp/algebra.hpp"

namespace gpuherd::search::gp {

/// A rising map that gives some values a mean of 0 and a deviation of 1. On the way it takes
/// log(1 + exp(bend) * share), where the share runs from 0 at the least value to 1 at the greatest. A low
/// bend leaves their shape alone, and a high one spreads the low values and gathers the high ones.
class Warp {
 public:
  Warp(const Vector& values, double bend);

  /// Below the least value it goes on in a straight line.
  double operator()(double value) const { return (bent(value) - mean_) / deviation_; }

  /// What a likelihood needs to compare bends.
  struct Effect {
    Vector values;
    Vector values_by_bend;
    double log_stretch = 0;  ///< The sum of the logarithms of the map's slopes, but for a constant.
    double log_stretch_by_bend = 0;
  };

  /// On the values that it was made from.
  [[nodiscard]] Effect effect(const Vector& values) const;

 private:
  [[nodiscard]] double bent(double value) const;

  double gain_;
  double least_ = 0;
  double range_ = 1;
  double mean_ = 0;
  double deviation_ = 1;
};

}  // namespace gpuherd::search::gp
