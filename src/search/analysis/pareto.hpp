#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Trials with several objectives. Each has the same number of losses, none is NaN, and lower is better.

namespace gpuherd::search {

/// Whether `one` is as good as `other` in every objective, and better in some.
bool dominates(std::span<const double> one, std::span<const double> other);

/// The indices, in rising order, of the trials that no other dominates. Equal trials are all in or all out.
std::vector<std::size_t> pareto_front(std::span<const std::vector<double>> losses);

}  // namespace gpuherd::search
