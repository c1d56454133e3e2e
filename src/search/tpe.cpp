#include "search/tpe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpuherd::search {
namespace {

constexpr std::size_t max_good_trials = 25;
/// In a discrete space, every candidate of a round may have been tried already.
constexpr int max_rounds = 3;

}  // namespace

Tpe::Tpe(const Layout& layout, TpeOptions options)
    : layout_(&layout), options_(options), columns_(layout.dimensions().size()) {}

void Tpe::add(int number, const Point& point) {
  Trial trial{.row = trials_.size()};
  for (std::size_t block = 0; block < layout_->blocks().size(); ++block) {
    trial.reaches.push_back(layout_->reaches(point, block));
  }
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    const Dimension& dimension = layout_->dimensions()[at];
    if (!trial.reaches[dimension.block]) continue;
    const double position = dimension.scale ? dimension.scale->cell_of(point[at]).middle() : point[at];
    const Observation seen{position, number, trial.row};
    columns_[at].insert(std::upper_bound(columns_[at].begin(), columns_[at].end(), seen), seen);
  }
  trials_.emplace(number, std::move(trial));
}

void Tpe::tell(int number, const Feedback& feedback) {
  const auto trial = trials_.find(number);
  if (trial == trials_.end()) return;
  trial->second.running = false;
  trial->second.loss = feedback.losses.empty() ? std::nullopt : std::optional(feedback.losses[0]);
}

std::optional<Tpe::Split> Tpe::split() const {
  using Standing = std::pair<double, int>;  // Of two equal losses the earlier trial's is better.
  std::vector<Standing> standings;
  for (const auto& [number, trial] : trials_) {
    if (trial.loss) standings.emplace_back(*trial.loss, number);
  }
  if (standings.empty() || std::ssize(standings) < options_.startup_trials) return std::nullopt;
  const std::size_t good_count = std::min((standings.size() + 9) / 10, max_good_trials);
  const auto last_good = standings.begin() + static_cast<std::ptrdiff_t>(good_count - 1);
  std::ranges::nth_element(standings, last_good);

  Split split;
  for (const auto& [number, trial] : trials_) {
    if (trial.loss && std::isfinite(*trial.loss) && Standing(*trial.loss, number) <= *last_good) {
      split.good.push_back(&trial);
    } else if (trial.loss || trial.running) {
      split.bad.push_back(&trial);
    }
  }
  return split;
}

Mixture Tpe::fit(const std::vector<const Trial*>& trials, std::size_t block) const {
  std::vector<std::size_t> rows;
  for (const Trial* trial : trials) {
    if (trial->reaches[block]) rows.push_back(trial->row);
  }
  return {*layout_, layout_->blocks()[block], columns_, rows, trials_.size()};
}

Tpe::Ranking Tpe::rank_candidates(const Split& split, std::size_t block, Random& random) const {
  const Mixture good = fit(split.good, block);
  const Mixture bad = fit(split.bad, block);
  std::multimap<double, std::vector<double>, std::greater<>> scored;
  for (int drawn = 0; drawn < options_.candidates; ++drawn) {
    std::vector<double> values = good.draw(random);
    const double score = good.log_density(values) - bad.log_density(values);
    scored.emplace(std::isnan(score) ? 0 : score, std::move(values));
  }
  Ranking ranking;
  for (auto& [score, values] : scored) ranking.push_back(std::move(values));
  return ranking;
}

std::optional<Point> Tpe::best_untried(const Split& split, Random& random, const Filter& is_untried) const {
  const std::vector<Block>& blocks = layout_->blocks();
  std::vector<Ranking> rankings(blocks.size());  // Each is made when a candidate first reaches its block.
  const auto combine = [&](int outer_rank, int inner_rank) {
    Point point(columns_.size());
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      if (!layout_->reaches(point, block)) continue;
      if (rankings[block].empty()) rankings[block] = rank_candidates(split, block, random);
      const std::vector<double>& values = rankings[block][block == 0 ? outer_rank : inner_rank];
      for (std::size_t at = 0; at < values.size(); ++at) point[blocks[block].dimensions[at]] = values[at];
    }
    return point;
  };

  // A good branch is kept for as long as it has untried candidates of its own.
  const int inner_ranks = blocks.size() > 1 ? options_.candidates : 1;
  for (int outer_rank = 0; outer_rank < options_.candidates; ++outer_rank) {
    const bool is_repeat = outer_rank > 0 && rankings[0][outer_rank] == rankings[0][outer_rank - 1];
    for (int inner_rank = 0; inner_rank < inner_ranks && !is_repeat; ++inner_rank) {
      if (Point point = combine(outer_rank, inner_rank); is_untried(point)) return point;
    }
  }
  return std::nullopt;
}

std::optional<Point> Tpe::propose(int /*number*/, Random& random, const Filter& is_untried) {
  const std::optional<Split> sets = split();
  for (int round = 0; sets && round < max_rounds; ++round) {
    if (auto point = best_untried(*sets, random, is_untried)) return point;
  }
  return std::nullopt;
}

}  // namespace gpuherd::search
