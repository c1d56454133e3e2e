#include "core/peak/trend.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <queue>
#include <unordered_set>

namespace gpuherd::core {
namespace {

constexpr std::size_t max_fits = 1200;
constexpr std::size_t max_explanations = 192;
/// In units of score: e^-8 as probable as the best.
constexpr double negligible = 8;
/// The upper tail that a forecast leaves out. It shrinks as inputs are added, since each, alone or with
/// another, is one more way for the true explanation to have been missed.
constexpr double tail = 0.095;
/// Memory has steps (a library changes algorithm, an allocator takes another block) that a few runs on a
/// smooth line do not reveal. This share is added for them, divided by the number of runs.
constexpr double hidden_steps = 0.25;

struct Scored {
  double score;
  Hypothesis hypothesis;

  bool operator<(const Scored& other) const { return score < other.score; }
};

std::uint64_t code_of(const Hypothesis& hypothesis) {
  const std::uint64_t slopes = std::uint64_t{hypothesis.proportional} << max_inputs | hypothesis.free;
  return (slopes * fixed_shares.size() + hypothesis.fixed) * noise_levels.size() + hypothesis.noise;
}

/// Calls `visit` with each hypothesis that differs from `from` in one respect, and some that do not.
void visit_neighbours(const Hypothesis& from, std::span<const Input> inputs, const auto& visit) {
  const auto [proportional, free, fixed, noise] = from;
  for (std::size_t other = 0; other < fixed_shares.size(); ++other) visit({proportional, free, other, noise});
  for (std::size_t other = 0; other < noise_levels.size(); ++other) visit({proportional, free, fixed, other});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::uint32_t bit = 1U << i;
    visit({proportional & ~bit, free ^ bit, fixed, noise});
    if (inputs[i].is_amount) visit({proportional ^ bit, free & ~bit, fixed, noise});
  }
}

/// A best-first search, which starts from "nothing matters" at each level of noise. The best come first.
std::vector<Scored> likely_hypotheses(std::span<const Input> inputs, std::span<const Moments> moments) {
  std::vector<Scored> found;
  std::priority_queue<Scored> frontier;
  std::unordered_set<std::uint64_t> seen(2 * max_fits);
  double best = -HUGE_VAL;
  const auto visit = [&](const Hypothesis& hypothesis) {
    if (std::popcount(hypothesis.proportional | hypothesis.free) > int{max_slopes}) return;
    if (!seen.insert(code_of(hypothesis)).second) return;
    found.push_back({Fit(hypothesis, inputs, moments[hypothesis.fixed]).score(), hypothesis});
    frontier.push(found.back());
    best = std::max(best, found.back().score);
  };
  for (std::size_t noise = 0; noise < noise_levels.size(); ++noise) visit({.noise = noise});
  while (!frontier.empty() && found.size() < max_fits) {
    const Hypothesis next = frontier.top().hypothesis;
    frontier.pop();
    visit_neighbours(next, inputs, visit);
  }
  std::erase_if(found, [&](const Scored& one) { return one.score < best - negligible; });
  std::sort(found.rbegin(), found.rend());
  found.resize(std::min(found.size(), max_explanations));
  return found;
}

}  // namespace

Trend::Trend(std::span<const Input> inputs, std::span<const double> peaks)
    : unit_(std::ranges::min(peaks)), padding_(1 + hidden_steps / static_cast<double>(peaks.size())) {
  std::vector<double> scaled(peaks.begin(), peaks.end());
  for (double& peak : scaled) peak /= unit_;
  std::vector<Moments> moments;
  moments.reserve(fixed_shares.size());
  for (const double share : fixed_shares) moments.emplace_back(inputs, scaled, share);

  const std::vector<Scored> likely = likely_hypotheses(inputs, moments);
  double total = 0;
  for (const Scored& one : likely) total += std::exp(one.score - likely.front().score);
  explanations_.reserve(likely.size());
  for (const auto& [score, hypothesis] : likely) {
    const double weight = std::exp(score - likely.front().score) / total;
    explanations_.push_back({hypothesis, Fit(hypothesis, inputs, moments[hypothesis.fixed]), weight});
    noise_ += weight * noise_levels[hypothesis.noise].deviation;
  }
}

Trend::Forecast Trend::at(std::span<const double> point) const {
  std::vector<LogNormal> predictions;
  predictions.reserve(explanations_.size());
  double mean = 0;
  for (const Explanation& one : explanations_) {
    predictions.push_back(one.fit.predict(point));
    mean += one.weight * predictions.back().mean;
  }
  const auto chance_below = [&](double level) {
    double chance = 0;
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const double distance = (predictions[i].mean - level) / predictions[i].deviation;
      chance += explanations_[i].weight * std::erfc(distance / std::numbers::sqrt2) / 2;
    }
    return chance;
  };
  const double inputs = std::max(static_cast<double>(point.size()), 1.0);
  const double coverage = 1 - tail / (inputs * (inputs + 1) / 2);
  // Bisects to a fifth of a percent, within 55 times the likely peak.
  double high = mean + 4;
  for (double step = 2; step > 0.001; step /= 2) {
    if (chance_below(high - step) >= coverage) high -= step;
  }
  return {unit_ * std::exp(mean), unit_ * std::exp(high) * padding_};
}

bool Trend::passes(std::span<const double> point, double size, double chance) const {
  const double level = std::log(size / unit_);
  double above = 0;
  double below = 0;
  // The best explanations come first, and the first few usually decide.
  for (const Explanation& one : explanations_) {
    const auto [mean, deviation] = one.fit.predict(point);
    const double share = std::erfc((level - mean) / deviation / std::numbers::sqrt2) / 2;
    above += one.weight * share;
    below += one.weight * (1 - share);
    if (above >= chance || below > 1 - chance) break;
  }
  return above >= chance;
}

double Trend::chance_matters(std::size_t input) const {
  double chance = 0;
  for (const Explanation& one : explanations_) chance += one.hypothesis.uses(input) ? one.weight : 0;
  return chance;
}

double Trend::chance_falls(std::size_t input) const {
  double chance = 0;
  for (const Explanation& one : explanations_) {
    if (one.hypothesis.uses(input) && one.fit.slope(input) < 0) chance += one.weight;
  }
  return chance;
}

}  // namespace gpuherd::core
