#include "output/pace.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace gpuherd::output {
namespace {

/// A series is steady once it has advanced at this many looks.
constexpr std::int64_t steady_looks = 3;
/// A bar that prepared the data for hours is not waited for as long again.
constexpr Duration max_patience = 5min;
constexpr double max_count = 0x1p62;

/// Whether to leave `chosen` for `other`, which has advanced at `run` looks since `chosen` last did.
bool gives_way(const Tally& chosen, const Tally& other, std::int64_t run) {
  if (chosen.evaluation && !other.evaluation && other.looks >= steady_looks) return true;
  const bool lesser = other.evaluation && !chosen.evaluation && chosen.looks >= steady_looks;
  if (!lesser && other.looks >= 2 * chosen.looks) return true;

  // Otherwise only if it is over, as a bar that loads the data is, and does not just rest between epochs.
  const Duration rest = lesser ? max_patience : std::min(chosen.last_at - chosen.first_at, max_patience);
  return run >= steady_looks && other.last_at - chosen.last_at > std::max(rest, 3 * chosen.longest_silence);
}

}  // namespace

std::optional<Milestone> Pace::take(std::span<const Tally> tallies) {
  std::erase_if(accounts_, [&](const auto& account) {
    return std::ranges::find(tallies, account.first, &Tally::series) == tallies.end();
  });
  const Tally* chosen = choose(tallies);
  if (chosen == nullptr) return std::nullopt;
  Account& account = accounts_[chosen->series];
  if (std::exchange(chosen_, chosen->series) != chosen->series) {
    account.flowing = false;
    account.withheld.reset();
  }
  if (chosen->steps == account.seen.steps) return std::nullopt;
  for (const Tally& tally : tallies) accounts_[tally.series].looks_when_chosen_moved = tally.looks;
  return settle(account, *chosen);
}

const Tally* Pace::choose(std::span<const Tally> tallies) {
  const auto found = std::ranges::find(tallies, chosen_, &Tally::series);
  const Tally* chosen = found == tallies.end() ? nullptr : &*found;
  const auto merit = [](const Tally& it) { return std::tuple(!it.evaluation, it.looks, it.steps); };
  const Tally* best = nullptr;
  for (const Tally& other : tallies) {
    if (chosen != nullptr) {
      const std::int64_t run = other.looks - accounts_[other.series].looks_when_chosen_moved;
      if (&other == chosen || run == 0 || other.last_at < chosen->last_at) continue;
      if (!gives_way(*chosen, other, run)) continue;
    }
    if (best == nullptr || merit(other) > merit(*best)) best = &other;
  }
  return best != nullptr ? best : chosen;
}

std::optional<Milestone> Pace::settle(Account& account, const Tally& tally) {
  // What began the gap was written later than the last step, so that step's time is not known.
  if (tally.in_gap && account.flowing && tally.gaps == account.seen.gaps) return std::nullopt;

  const Tally before = std::exchange(account.seen, tally);
  const Stretch stretch{static_cast<double>(tally.steps - before.steps),
                        static_cast<double>(tally.gaps - before.gaps), tally.last_at - before.last_at};
  const bool was_flowing = std::exchange(account.flowing, stretch.gaps == 0 && before.looks > 0);
  if (was_flowing && stretch.gaps > 0) {
    account.withheld = stretch;
    return std::nullopt;
  }
  if (const std::optional<Stretch> withheld = std::exchange(account.withheld, std::nullopt)) {
    if (stretch.gaps == 0 && stretch.length > Duration::zero()) {
      const double fitted = stretch.steps * (withheld->length * 1.0 / stretch.length);
      account.steps_per_gap = (fitted - withheld->steps) / withheld->gaps;
    }
    account.count += withheld->steps + withheld->gaps * account.steps_per_gap;
  }
  account.count += stretch.steps + stretch.gaps * account.steps_per_gap;
  account.count = std::max(std::min(account.count, max_count), static_cast<double>(account.told + 1));
  account.told = std::llround(account.count);
  return Milestone{tally.series, account.told, tally.last_at};
}

void Pace::on_pause() {
  for (auto& [series, account] : accounts_) {
    if (account.withheld) account.count += account.withheld->steps;
    account.withheld.reset();
    account.flowing = false;
  }
}

}  // namespace gpuherd::output
