#include "core/size/axis.hpp"

#include <algorithm>
#include <cmath>

namespace gpuherd::core {
namespace {

/// The chance that a parameter bears on memory, by the look of its values.
constexpr double count_prior = 0.5;   // Whole numbers, and words.
constexpr double scale_prior = 0.2;   // Real numbers past 1, and counts from 0, which are often indices.
constexpr double share_prior = 0.04;  // Dropout, momentum.
constexpr double rate_prior = 0.01;   // Learning rates, drawn seeds, names of runs.

/// Of the numbers that matter, those for which more needs less, and those that follow no order.
constexpr double falling_share = 0.15;
constexpr double orderless_share = 0.03;

/// Peaks settle whether a parameter matters when they make it this sure, either way.
constexpr double settled = 0.95;

bool is_amount(const Trait& trait) { return trait.kind == Trait::amount; }
bool is_word(const Trait& trait) { return !is_amount(trait) && trait.kind != Trait::absent; }

double prior_of_words(std::span<const Trait> traits) {
  constexpr std::size_t max_choices = 16;
  std::vector<Trait::Kind> kinds;
  for (const Trait& trait : traits) kinds.push_back(trait.kind);
  std::ranges::sort(kinds);
  const bool never_repeats = kinds.size() > max_choices && std::ranges::adjacent_find(kinds) == kinds.end();
  return never_repeats ? rate_prior : count_prior;
}

double prior_of_numbers(std::span<const Trait> traits) {
  const auto any = [&](const auto& holds) {
    return std::ranges::any_of(traits,
                               [&](const Trait& trait) { return is_amount(trait) && holds(trait.number); });
  };
  const auto divides = [](double step, double number) { return std::floor(number / step) * step == number; };
  if (!any([&](double number) { return !divides(1, number); })) {
    if (any([&](double number) { return number > 10'000 && !divides(2, number); })) return rate_prior;
    return any([](double number) { return number == 0; }) ? scale_prior : count_prior;
  }
  if (any([](double number) { return number > 0 && number < 0.02; })) return rate_prior;
  const bool quarters = !any([&](double number) { return !divides(0.25, number); });
  return quarters || any([](double number) { return number > 1; }) ? scale_prior : share_prior;
}

}  // namespace

SizeAxis::SizeAxis(std::span<const Trait> traits, std::size_t failures, const Axis* measured, bool telling)
    : failed_(traits.begin(), traits.begin() + static_cast<std::ptrdiff_t>(failures)) {
  double matters = std::ranges::any_of(traits, is_word) ? prior_of_words(traits) : prior_of_numbers(traits);
  double falls = falling_share;
  suspect_ = matters >= scale_prior;

  if (measured != nullptr && !measured->terms().empty()) {
    const Axis::Evidence& evidence = measured->evidence;
    const double shown = std::max(evidence.amount_matters, evidence.kind_matters);
    if (evidence.amount_matters > settled) {
      falls = std::clamp(evidence.amount_falls / evidence.amount_matters, 1 - settled, settled);
    }
    if (telling && shown < 1 - settled) {
      matters = rate_prior;
      cleared_ = *measured;
    } else {
      matters = shown > settled ? 1 : std::max(matters, shown);
    }
  }

  const double ordered = std::ranges::any_of(traits, is_amount) ? matters * (1 - orderless_share) : 0;
  priors_ = {1 - matters, ordered * (1 - falls), ordered * falls, matters - ordered};
}

Rank SizeAxis::rank(const Trait& trait) const {
  Rank rank;
  for (std::size_t i = 0; i < failed_.size(); ++i) {
    const Failures bit = Failures{failed_[i].kind == trait.kind} << i;
    rank.below |= failed_[i].number <= trait.number ? bit : 0;
    rank.above |= failed_[i].number >= trait.number ? bit : 0;
  }
  return rank;
}

bool SizeAxis::may_save(const Trait& trait) const {
  return suspect_ && !(cleared_ && cleared_->spans(trait));
}

}  // namespace gpuherd::core
