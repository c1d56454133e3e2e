#pragma once

#include <cstddef>
#include <span>

#include "search/random.hpp"
#include "search/tpe/axis.hpp"

namespace gpuherd::search {

/// A random value where `taken`, the coordinates of other trials, are scarcest for the distribution. A
/// number's is cut into `slices` of equal chance, so that as many trials make a Latin hypercube.
double scarce_value(const Axis& axis, std::span<const float> taken, std::size_t slices, Random& random);

}  // namespace gpuherd::search
