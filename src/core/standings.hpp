#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/ranking.hpp"
#include "core/sweep_spec.hpp"
#include "search/analysis/importance.hpp"

namespace gpuherd::core {

/// What a sweep's trials have shown so far.
struct Standings {
  std::vector<Contender> contenders;  ///< All, in the order drawn.
  std::vector<std::size_t> ranking;   ///< As `Scoreboard::ranking_of` gives it.
  /// With several objectives, those of the ranking that no other beats, in its order. With repeats, one
  /// that is not complete is considered only while none is.
  std::vector<std::size_t> front;
  int infeasible = 0;  ///< Trials that broke a constraint.
};

/// The sweep's metric, then its further objectives.
std::vector<MetricSpec> objectives_of(const SweepSpec& spec);

Standings standings_of(const SweepSpec& spec, std::span<const Job> trials);

/// For each objective, from all that have a result, feasible or not. Empty while none has.
std::vector<search::Importance> importance_of(const SweepSpec& spec, const Standings& standings);

}  // namespace gpuherd::core
