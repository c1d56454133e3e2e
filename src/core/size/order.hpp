#pragma once

#include <span>
#include <vector>

#include "core/size/axis.hpp"

namespace gpuherd::core {

/// One way to tell which of two trials needs more memory, and how well it accounts for the too-big ones.
struct SizeOrder {
  std::vector<Role> roles;  ///< One for each axis.
  double chance = 0;
  Failures standing = 0;  ///< Those that no fitted trial reaches.
  int contradicted = 0;   ///< How many others there are.
  int explained = 0;      ///< How many of the standing ones follow from another.
};

/// The likely orders, best first. Their chances add up to a little under 1. `ranks` has a row for each axis,
/// with a rank for each trial, of which the first `failures` were too big.
std::vector<SizeOrder> likely_orders(std::span<const SizeAxis> axes, std::span<const std::vector<Rank>> ranks,
                                     std::size_t failures);

}  // namespace gpuherd::core
