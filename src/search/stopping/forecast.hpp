#pragma once

#include <optional>
#include <span>

#include "search/stopping/curve.hpp"

namespace gpuherd::search {

/// Two points fit every shape of curve, and so tell nothing about which it is.
constexpr std::size_t least_points_to_forecast = 3;

/// The lowest loss that a learning curve can plausibly reach by step `end`, or nothing if it is too short
/// to tell. Its steps are positive, rising and below `end`. Its losses are finite and never rise.
///
/// Curves of a few families are fitted by least squares, and the answer is the most hopeful of those that
/// fit about as well as the best: stopping a good trial costs more than keeping a bad one.
std::optional<double> forecast(std::span<const CurvePoint> curve, double end);

}  // namespace gpuherd::search
