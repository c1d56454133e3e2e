#include "search/gp/losses.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpuherd::search::gp {
namespace {

/// Sums and differences of losses up to this size cannot overflow.
constexpr double largest_loss = 1e290;
/// Losses have diverged if they are this many times larger than the lower ones, their range, and 1.
constexpr double divergence = 1e4;
/// The share of a plain weighted sum beside the worst weighted objective, which alone ignores the others.
constexpr double sum_share = 0.05;
/// In typical excesses.
constexpr double largest_excess = 100;

std::vector<double> sorted(const Readings& readings) {
  std::vector<double> values;
  for (const std::optional<double>& reading : readings) {
    if (reading) values.push_back(*reading);
  }
  std::ranges::sort(values);
  return values;
}

/// How far the value at `share` of the way through `values` is above the least, or else the next that is.
double height_at(const std::vector<double>& values, double share) {
  const auto above = std::ranges::upper_bound(values, values.front());
  if (above == values.end()) return 1;
  const auto wanted =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  return *std::max(above, wanted) - values.front();
}

void tame_diverged(Readings& losses) {
  const std::vector<double> values = sorted(losses);
  const auto last_sound = std::ranges::adjacent_find(values, [&](double lower, double higher) {
    return higher - lower > divergence * std::max({lower - values.front(), std::abs(lower), 1.0});
  });
  if (last_sound == values.end()) return;
  const double range =
      *last_sound > values.front() ? *last_sound - values.front() : std::max(std::abs(*last_sound), 1.0);
  for (std::optional<double>& loss : losses) {
    if (!loss || *loss <= *last_sound) continue;
    const auto rank = static_cast<double>(std::lower_bound(last_sound, values.end(), *loss) - last_sound);
    loss = *last_sound + range * (0.5 + rank / static_cast<double>(values.end() - last_sound));
  }
}

Readings objective_of(const std::vector<const Feedback*>& trials, std::size_t objective,
                      std::size_t objectives) {
  Readings losses(trials.size());
  for (std::size_t at = 0; at < trials.size(); ++at) {
    if (trials[at]->kind != Feedback::Kind::complete || trials[at]->losses.size() != objectives) continue;
    losses[at] = std::clamp(trials[at]->losses[objective], -largest_loss, largest_loss);
  }
  tame_diverged(losses);
  return losses;
}

/// The augmented Chebyshev scalarisation, as in ParEGO. Unlike a sum it reaches every part of a front.
Readings scalarised(const std::vector<const Feedback*>& trials, std::size_t objectives, Random& random) {
  Readings worst(trials.size());
  std::vector<double> sums(trials.size());
  for (std::size_t objective = 0; objective < objectives; ++objective) {
    const Readings losses = objective_of(trials, objective, objectives);
    const std::vector<double> values = sorted(losses);
    const double unit = height_at(values, 0.75);
    const double weight = -std::log(1 - random.uniform());
    for (std::size_t at = 0; at < trials.size(); ++at) {
      if (!losses[at]) continue;
      const double weighted = weight * std::min((*losses[at] - values.front()) / unit, largest_loss);
      worst[at] = std::max(worst[at].value_or(0), weighted);
      sums[at] += weighted;
    }
  }
  for (std::size_t at = 0; at < trials.size(); ++at) {
    if (worst[at]) *worst[at] += sum_share * sums[at];
  }
  return worst;
}

void place_pruned(const std::vector<const Feedback*>& trials, Readings& losses) {
  const auto standing = [](const Feedback* trial) { return std::pair(-trial->last_step, trial->last_loss); };
  std::vector<std::pair<double, double>> standings;
  for (const Feedback* trial : trials) {
    if (trial->kind == Feedback::Kind::pruned) standings.push_back(standing(trial));
  }
  std::ranges::sort(standings);
  std::vector<double> complete = sorted(losses);
  if (complete.empty()) complete.push_back(0);
  // From the median on, they follow each other as closely as the better half of the complete trials do.
  const double median = complete[complete.size() / 2];
  const double spacing =
      2 * height_at(complete, 0.5) / static_cast<double>(std::min(complete.size(), standings.size()) + 1);
  for (std::size_t at = 0; at < trials.size(); ++at) {
    if (trials[at]->kind != Feedback::Kind::pruned) continue;
    const auto rank = std::ranges::lower_bound(standings, standing(trials[at])) - standings.begin();
    losses[at] = median + spacing * static_cast<double>(rank + 1);
  }
}

}  // namespace

Readings losses_of(const std::vector<const Feedback*>& trials, Random& random) {
  // An inherited trial may have had other objectives, so the latest trial says how many there are.
  std::size_t objectives = 1;
  for (const Feedback* trial : trials) {
    if (trial->kind == Feedback::Kind::complete && !trial->losses.empty()) objectives = trial->losses.size();
  }
  Readings losses = objectives == 1 ? objective_of(trials, 0, 1) : scalarised(trials, objectives, random);
  place_pruned(trials, losses);
  return losses;
}

Readings excesses_of(const std::vector<const Feedback*>& trials, std::size_t constraint) {
  Readings excesses(trials.size());
  std::vector<double> sizes{0};
  for (std::size_t at = 0; at < trials.size(); ++at) {
    if (constraint >= trials[at]->violations.size()) continue;
    excesses[at] = trials[at]->violations[constraint];
    sizes.push_back(std::abs(*excesses[at]));
  }
  std::ranges::sort(sizes);
  const double typical = height_at(sizes, 0.75);
  for (std::optional<double>& excess : excesses) {
    if (excess) excess = std::asinh(std::clamp(*excess / typical, -largest_excess, largest_excess));
  }
  return excesses;
}

}  // namespace gpuherd::search::gp
