#pragma once

#include <optional>
#include <vector>

#include "search/gp/acquisition.hpp"
#include "search/gp/axes.hpp"
#include "search/model.hpp"

namespace gpuherd::search::gp {

/// Searches the space for the open point of the greatest `worth`, which it asks for about `evaluations` times
/// at most. It scores points at random and around the `leaders` (the best trials, best first), and climbs
/// from the best of them: along the gradient on smooth axes, and one axis at a time on the others.
std::optional<Point> worthiest(const Axes& axes, const std::vector<Aim>& aims, std::vector<Point> leaders,
                               int evaluations, Random& random, const Model::Filter& is_open);

}  // namespace gpuherd::search::gp
