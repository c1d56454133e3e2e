#pragma once

#include <optional>
#include <vector>

#include "search/feedback.hpp"
#include "search/random.hpp"

namespace gpuherd::search::gp {

/// A number for each trial, if it has one.
using Readings = std::vector<std::optional<double>>;

/// One loss for each complete or pruned trial, fit for a regression.
///
/// - Losses that diverged are brought down to just above the others, in the same order.
/// - Several objectives become one, with weights drawn from `random`.
/// - A pruned trial's loss cannot be compared with a final one. It is put behind the better half of the
///   complete trials, and the further behind the sooner it was stopped and the worse it stood.
Readings losses_of(const std::vector<const Feedback*>& trials, Random& random);

/// By how much each trial passed the bound of one constraint, on a scale that tames outliers and keeps 0.
Readings excesses_of(const std::vector<const Feedback*>& trials, std::size_t constraint);

}  // namespace gpuherd::search::gp
