#include "core/peak/axis.hpp"

#include <algorithm>
#include <cmath>

namespace gpuherd::core {
namespace {

/// How many times past the amounts seen a size may lie, once it has varied and before it has.
constexpr double reach = 4;
constexpr double blind_reach = 2;

constexpr std::size_t max_categories = 16;
constexpr double unlikely = 0.1;
constexpr double likely = 0.5;

constexpr double category_prior = 0.2;
constexpr double size_prior = 0.5;

/// The chance that a parameter with this value bears on memory. People choose round sizes; rates are
/// fractions, and drawn seeds are large and odd.
double prior_of(double number) {
  const auto multiple_of = [&](double step) { return std::fmod(number, step) == 0; };
  if (!multiple_of(1)) return multiple_of(0.25) ? 0.2 : 0.02;
  if (number <= 16 || (number <= 1e6 && (multiple_of(8) || multiple_of(10)))) return size_prior;
  return number <= 4096 ? 0.2 : 0.02;
}

template <typename T>
void make_distinct(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

Axis::Axis(std::span<const Trait> traits) : key_(traits.front().key), runs_(traits.size()) {
  for (const Trait& trait : traits) {
    kinds_.push_back(trait.kind);
    if (trait.kind == Trait::amount) amounts_.push_back(trait.number);
  }
  make_distinct(kinds_);
  make_distinct(amounts_);
  if (amounts_.empty()) return;
  for (const double number : amounts_) {
    prior_ = std::min(prior_, prior_of(number));
    if (number > 0) zero_ = std::min(zero_, std::max(number / 2, 1e-12));
  }
  centre_ = (std::log(positive(amounts_.front())) + std::log(positive(amounts_.back()))) / 2;
}

std::vector<Trait::Kind> Axis::terms() const {
  std::vector<Trait::Kind> terms;
  if (kinds_.size() > 1 && !is_label()) {
    terms = kinds_;
    // One kind can serve as the baseline for the others, though among several it may be the odd one out.
    if (std::erase(terms, Trait::amount) == 0 && terms.size() == 2) terms.pop_back();
  }
  if (amounts_.size() > 1) terms.push_back(Trait::amount);
  return terms;
}

Input Axis::input(Trait::Kind term, std::span<const Trait> traits) const {
  Input input{.is_amount = term == Trait::amount, .prior = term == Trait::amount ? prior_ : category_prior};
  input.values.reserve(traits.size());
  for (const Trait& trait : traits) input.values.push_back(value(term, trait));
  return input;
}

double Axis::value(Trait::Kind term, const Trait& trait) const {
  if (trait.kind != term) return 0;
  if (term != Trait::amount) return 1;
  const double low = positive(amounts_.front()) / reach;
  return std::log(std::clamp(positive(trait.number), low, positive(amounts_.back()) * reach)) - centre_;
}

std::optional<double> Axis::allowance(const Trait& trait) const {
  if (!has_seen(trait.kind)) {
    if (trait.kind != Trait::absent && trait.kind != Trait::amount && any_word_will_do()) return 1;
    return std::nullopt;
  }
  if (trait.kind != Trait::amount || !may_be_a_size(trait.number)) return 1;

  const double above = positive(trait.number) / positive(amounts_.back());
  const double below = positive(amounts_.front()) / positive(trait.number);
  if (amounts_.size() == 1) {
    // Nothing says yet whether memory rises with it, or falls as it does with a stride.
    const double change = std::max(above, below);
    return change <= blind_reach ? std::optional(change) : std::nullopt;
  }
  const bool smaller_is_safe = runs_ >= enough_runs && evidence.amount_falls < unlikely;
  if (above > reach || (below > reach && !smaller_is_safe)) return std::nullopt;
  return 1;
}

double Axis::overreach(const Trait& trait) const {
  if (trait.kind != Trait::amount || amounts_.size() < 2) return 1;
  const double above = std::clamp(positive(trait.number) / positive(amounts_.back()), 1.0, reach);
  const double below = std::clamp(positive(amounts_.front()) / positive(trait.number), 1.0, reach);
  return std::pow(above, evidence.amount_matters - evidence.amount_falls) *
         std::pow(below, evidence.amount_falls);
}

double Axis::growth(const Trait& from, const Trait& to) const {
  if (from.kind != to.kind) return HUGE_VAL;
  // `allowance` answers for an amount that has never varied.
  if (amounts_.size() < 2 || (prior_ < unlikely && evidence.amount_matters < unlikely)) return 1;
  const double ratio = positive(to.number) / positive(from.number);
  return std::max(ratio, evidence.amount_falls < unlikely ? 1 : 1 / ratio);
}

bool Axis::relieves(const Trait& trait, const Trait& failed) const {
  if (trait.kind != failed.kind) {
    return has_seen(failed.kind) ? evidence.kind_matters > likely : !any_word_will_do();
  }
  if (trait.kind != Trait::amount || trait.number == failed.number || amounts_.empty()) return false;
  // A size that no finished run has had is a suspect, whatever the smaller ones showed.
  const bool plausible = std::min(prior_, prior_of(failed.number)) > unlikely;
  if (plausible && failed.number > amounts_.back() && trait.number < failed.number) return true;
  if (!may_be_a_size(failed.number)) return false;
  const bool falls = amounts_.size() == 1 ? failed.number < amounts_.front() : evidence.amount_falls > likely;
  return falls ? trait.number > failed.number : trait.number < failed.number;
}

bool Axis::spans(const Trait& trait) const {
  if (!has_seen(trait.kind)) return false;
  return trait.kind != Trait::amount || (amounts_.front() <= trait.number && trait.number <= amounts_.back());
}

bool Axis::hides_no_saving(const Trait& trait) const {
  if (spans(trait)) return true;
  if (trait.kind != Trait::amount) return kinds_.size() == runs_ && runs_ > max_categories;
  if (amounts_.size() < 2) return false;
  // Past its reach `value` stands still, which overstates the peak if that would go on falling.
  if (positive(trait.number) > positive(amounts_.back()) * reach) return evidence.amount_falls < unlikely;
  if (positive(trait.number) >= positive(amounts_.front()) / reach) return true;
  return evidence.amount_matters - evidence.amount_falls < unlikely;
}

bool Axis::has_seen(Trait::Kind kind) const { return std::ranges::binary_search(kinds_, kind); }

/// Such as a run's name. A term for each of its words would explain any peaks at all.
bool Axis::is_label() const {
  return kinds_.size() > max_categories || (runs_ >= enough_runs && kinds_.size() == runs_);
}

bool Axis::any_word_will_do() const {
  if (is_label()) return evidence.quiet || (kinds_.size() == runs_ && runs_ > max_categories);
  // That two words agree says little about a third.
  return runs_ >= enough_runs && kinds_.size() > 2 && evidence.quiet && evidence.kind_matters < unlikely;
}

/// Round numbers are sizes until the runs show otherwise, and other numbers only once they show it.
bool Axis::may_be_a_size(double number) const {
  if (amounts_.size() == 1) {
    // A whole number that stayed the same for long is no drawn seed.
    return runs_ >= enough_runs ? prior_ > unlikely : std::min(prior_, prior_of(number)) >= size_prior;
  }
  if (prior_ < size_prior) return evidence.amount_matters > likely;
  const bool well_tried =
      amounts_.size() >= enough_runs || positive(amounts_.back()) >= reach * positive(amounts_.front());
  return runs_ < enough_runs || !well_tried || evidence.amount_matters >= unlikely;
}

double Axis::positive(double number) const { return std::clamp(number, zero_, 1e30); }

}  // namespace gpuherd::core
