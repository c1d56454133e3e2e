#pragma once

#include <functional>
#include <vector>

#include "search/gp/algebra.hpp"
#include "search/space/scale.hpp"

namespace gpuherd::search::gp {

/// Returns its value at a point, and writes its gradient there. Where it has no value it returns infinity.
using Smooth = std::function<double(const Vector& point, Vector& gradient)>;

struct Effort {
  int evaluations = 100;
  double first_step = 1;  ///< A distance over which the gradient may be trusted.
  double least_gain = 0;  ///< It ends when its steps gain less.
};

/// Descends from `start` towards a local minimum inside `box`, by projected L-BFGS. The result is no worse
/// than the start.
Vector minimise(const Smooth& function, Vector start, const std::vector<Interval>& box, Effort effort);

}  // namespace gpuherd::search::gp
