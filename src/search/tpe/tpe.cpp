#include "search/tpe/tpe.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "search/tpe/densities.hpp"
#include "search/tpe/split.hpp"
#include "search/tpe/startup.hpp"

namespace gpuherd::search {
namespace {

/// Every candidate of a round may have been tried, or be too big. Each round is twice as bold as the last.
constexpr int max_rounds = 4;
constexpr int max_offers_a_round = 256;
/// A good branch is kept for this many refusals.
constexpr std::size_t max_offers_a_branch = 8;

/// Where all values are discrete, most draws repeat each other or a trial, so there are more of them.
constexpr std::size_t discrete_draws_a_candidate = 4;

/// A branch with more parameters looks worse at first. So now and then a random one has its turn.
constexpr double favour_chance = 0.25;

constexpr int max_startup_slices = 100;
/// Among this many trials, chance leaves no gap worth filling.
constexpr std::size_t max_spread_trials = 1'000;

}  // namespace

Tpe::Tpe(const Layout& layout, TpeOptions options)
    : layout_(&layout),
      options_(options),
      coordinates_{std::max<std::size_t>(layout.dimensions().size(), 1)} {
  for (const Block& block : layout.blocks()) {
    std::vector<Axis>& axes = axes_.emplace_back();
    for (const std::size_t dimension : block.dimensions) axes.emplace_back(layout, dimension);
    std::ranges::stable_partition(axes, [](const Axis& axis) { return !axis.is_choice(); });
  }
}

void Tpe::add(int number, const Point& point) {
  if (!rows_.emplace(number, rows_.size()).second) return;
  order_.add(number);
  std::vector<float>& all = coordinates_.coordinates;
  const std::size_t start = all.size();
  all.resize(start + coordinates_.dimensions, std::numeric_limits<float>::quiet_NaN());
  for (std::size_t block = 0; block < axes_.size(); ++block) {
    if (axes_[block].empty() || !layout_->reaches(point, block)) continue;
    for (const Axis& axis : axes_[block]) all[start + axis.index()] = axis.coordinate_of(point[axis.index()]);
  }
}

void Tpe::tell(int number, const Feedback& feedback) {
  if (const auto row = rows_.find(number); row != rows_.end()) order_.tell(row->second, feedback);
}

std::optional<Point> Tpe::spread_out(std::span<const Place> trials, Random& random,
                                     const Filter& is_open) const {
  if (trials.size() > max_spread_trials) return std::nullopt;
  const auto slices = static_cast<std::size_t>(std::clamp(options_.startup_trials, 1, max_startup_slices));
  Point point(layout_->dimensions().size());
  std::vector<float> taken;
  for (std::size_t block = 0; block < axes_.size(); ++block) {
    if (!layout_->reaches(point, block)) continue;
    for (const Axis& axis : axes_[block]) {
      taken.clear();
      for (const Place& trial : trials) {
        const float coordinate = coordinates_[trial.row][axis.index()];
        if (!std::isnan(coordinate)) taken.push_back(coordinate);
      }
      point[axis.index()] = scarce_value(axis, taken, slices, random);
    }
  }
  if (!is_open(point)) return std::nullopt;
  return point;
}

/// Best first, and at least one.
Cloud Tpe::ranked_candidates(const Round& round, std::size_t block, Random& random) const {
  const std::vector<Axis>& axes = axes_[block];
  SplitRule rule{options_.good_share};
  if (round.favoured_block > block && !axes_[round.favoured_block].empty()) {
    rule.favoured = axes_[round.favoured_block].front().index();
  }
  const Densities densities(axes, split_trials(coordinates_, round.trials, axes, rule, random));
  const std::size_t draws = std::ranges::all_of(axes, &Axis::is_discrete) ? discrete_draws_a_candidate : 1;
  const Cloud drawn = densities.draw(draws * options_.candidates, round.boldness, random);
  const std::vector<float> scores = densities.scores(drawn);

  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t at) { return std::pair(-scores[at], at); });
  const auto are_same = [&](std::size_t one, std::size_t other) {
    return std::equal(drawn[one], drawn[one] + axes.size(), drawn[other]);
  };
  order.erase(std::unique(order.begin(), order.end(), are_same), order.end());

  Cloud ranked{axes.size()};
  ranked.coordinates.reserve(order.size() * axes.size());
  for (const std::size_t at : order) {
    ranked.coordinates.insert(ranked.coordinates.end(), drawn[at], drawn[at] + axes.size());
  }
  return ranked;
}

std::optional<Point> Tpe::best_open(const Round& round, Random& random, const Filter& is_open) const {
  std::vector<Cloud> rankings(axes_.size());  // Each is made when a point first reaches its block.
  // A block with fewer candidates gives its last. Nothing if the point would then be an earlier one.
  const auto combine = [&](std::size_t outer_rank, std::size_t inner_rank) -> std::optional<Point> {
    Point point(layout_->dimensions().size());
    bool has_outer = outer_rank == 0;
    bool has_inner = inner_rank == 0;
    for (std::size_t block = 0; block < axes_.size(); ++block) {
      if (axes_[block].empty() || !layout_->reaches(point, block)) continue;
      Cloud& ranking = rankings[block];
      if (ranking.coordinates.empty()) ranking = ranked_candidates(round, block, random);
      const std::size_t rank = block == 0 ? outer_rank : inner_rank;
      (block == 0 ? has_outer : has_inner) |= rank < ranking.size();
      const float* coordinate = ranking[std::min(rank, ranking.size() - 1)];
      for (const Axis& axis : axes_[block]) point[axis.index()] = axis.value_of(*coordinate++);
    }
    if (!has_outer || !has_inner) return std::nullopt;
    return point;
  };

  const std::size_t inner_ranks = axes_.size() > 1 ? max_offers_a_branch : 1;
  int offers = 0;
  for (std::size_t outer_rank = 0; offers < max_offers_a_round; ++outer_rank) {
    for (std::size_t inner_rank = 0; inner_rank < inner_ranks; ++inner_rank, ++offers) {
      std::optional<Point> point = combine(outer_rank, inner_rank);
      if (!point && inner_rank == 0) return std::nullopt;
      if (!point) break;
      if (is_open(*point)) return point;
    }
  }
  return std::nullopt;
}

std::optional<Point> Tpe::propose(int /*number*/, Random& random, const Filter& is_open) {
  Round round{order_.best_first(random)};
  const auto has_ended = [](const Place& trial) { return trial.merit.has_ended(); };
  const auto ended = std::ranges::partition_point(round.trials, has_ended) - round.trials.begin();
  if (ended < std::max(options_.startup_trials, 1)) return spread_out(round.trials, random, is_open);

  if (axes_.size() > 1 && random.uniform() < favour_chance) {
    round.favoured_block = 1 + random.index(axes_.size() - 1);
  }
  for (int tried = 0; tried < max_rounds; ++tried, round.boldness *= 2) {
    if (std::optional<Point> point = best_open(round, random, is_open)) return point;
  }
  return std::nullopt;
}

}  // namespace gpuherd::search
