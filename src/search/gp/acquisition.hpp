#pragma once

#include <vector>

#include "search/config.hpp"
#include "search/gp/process.hpp"

namespace gpuherd::search::gp {

/// The logarithm of how far below `bar` the value is expected to be, counting 0 for a value above it.
Score log_expected_improvement(Belief belief, double bar);

/// The logarithm of the probability of a value below `bar`.
Score log_chance_below(Belief belief, double bar);

/// A wish that a process be below a bar.
struct Aim {
  Process process;
  double bar = 0;
  GpOptions::Utility utility = GpOptions::Utility::chance_of_improvement;
  double kappa = 0;
};

/// How much a trial at `site` is worth: the sum of the logarithms of the aims' utilities. It stays finite and
/// keeps a slope where the utilities themselves would round to 0. Adds to `gradient`, if there is one.
double worth(const std::vector<Aim>& aims, const Vector& site, Vector* gradient = nullptr);

}  // namespace gpuherd::search::gp
