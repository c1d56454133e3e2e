#include "search/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <compare>

namespace gpuherd::search {
namespace {

enum class Band { complete, pruned, violating };

struct Standing {
  Band tier = Band::complete;
  double first = 0;
  double second = 0;
  std::size_t index = 0;

  auto operator<=>(const Standing&) const = default;
};

Standing standing_of(const Feedback& result, std::size_t index) {
  if (result.violates()) {
    double excess = 0;
    for (const double violation : result.violations) excess += std::max(violation, 0.0);
    return {Band::violating, excess, 0, index};
  }
  if (result.kind == Feedback::Kind::pruned)
    return {Band::pruned, -result.last_step, result.last_loss, index};
  return {Band::complete, result.losses.front(), 0, index};
}

/// Objectives have unrelated units, so each trial stands by its worst rank, and then by their sum.
void blend_objectives(std::span<const Feedback* const> results, std::vector<Standing>& standings,
                      Random* random) {
  std::vector<std::size_t> complete;
  for (const Standing& standing : standings) {
    if (standing.tier == Band::complete) complete.push_back(standing.index);
  }
  if (complete.empty()) return;
  std::size_t objectives = results[complete.front()]->losses.size();
  for (const std::size_t at : complete) objectives = std::min(objectives, results[at]->losses.size());
  if (objectives == 1) return;

  for (const std::size_t at : complete) standings[at].first = 0;
  for (std::size_t objective = 0; objective < objectives; ++objective) {
    const double weight = random != nullptr ? -std::log(1 - random->uniform()) : 1;
    std::vector<double> losses;
    for (const std::size_t at : complete) losses.push_back(results[at]->losses[objective]);
    std::ranges::sort(losses);
    for (const std::size_t at : complete) {
      const auto rank = std::ranges::lower_bound(losses, results[at]->losses[objective]) - losses.begin();
      standings[at].first = std::max(standings[at].first, weight * static_cast<double>(rank));
      standings[at].second += static_cast<double>(rank);
    }
  }
}

}  // namespace

bool has_result(const Feedback& feedback) {
  return feedback.kind == Feedback::Kind::pruned ||
         (feedback.kind == Feedback::Kind::complete && !feedback.losses.empty());
}

std::vector<std::size_t> best_first(std::span<const Feedback* const> results, Random* random) {
  std::vector<Standing> standings;
  for (const Feedback* result : results) standings.push_back(standing_of(*result, standings.size()));
  blend_objectives(results, standings, random);
  std::sort(standings.begin(), standings.end());
  std::vector<std::size_t> order(standings.size());
  std::ranges::transform(standings, order.begin(), &Standing::index);
  return order;
}

}  // namespace gpuherd::search
