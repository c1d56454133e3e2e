#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "search/config.hpp"

namespace gpuherd::search {

/// With fewer results than this, nothing is said.
constexpr std::size_t least_results_for_importance = 16;

struct Share {
  std::string parameter;  ///< Its dotted name.
  double share = 0;

  bool operator==(const Share&) const = default;
};

/// The searched parameters that varied, the most important first. Their shares add up to 1. It is empty if
/// the results are too few or too noisy to say, or there is only one such parameter.
using Importance = std::vector<Share>;

struct Observation {
  std::string_view params;         ///< A JSON object, which need not be in the space.
  std::span<const double> losses;  ///< Finite, and as many in every observation.
};

/// For each objective, how its variance over the ranges that were tried divides among the parameters.
/// `observations` are in the order drawn, and the same ones always give the same answer.
std::vector<Importance> importance_of(const Config& config, std::span<const Observation> observations);

}  // namespace gpuherd::search
