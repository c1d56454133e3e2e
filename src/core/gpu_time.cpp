#include "core/gpu_time.hpp"

#include <algorithm>
#include <map>

namespace gpuherd::core {
namespace {

Time end_of(const Attempt& attempt, Time now) {
  return std::max(attempt.ended_at.value_or(now), attempt.started_at);
}

Duration stretched(Duration time, double factor) {
  return std::chrono::duration_cast<Duration>(time * factor);
}

const std::vector<Grant>& cards_of(const Attempt& attempt) {
  return attempt.node ? attempt.node->gpus : attempt.gpus;
}

struct Occupancy {
  Duration held{};    ///< By at least one trial.
  Duration shared{};  ///< By at least two.
  Duration summed{};  ///< Over the trials.
};

Occupancy occupancy_of(std::span<const Job> trials, Time now) {
  std::map<std::string, std::vector<std::pair<Time, int>>> comings_and_goings;
  for (const Job& trial : trials) {
    for (const Attempt& attempt : trial.attempts) {
      for (const Grant& grant : cards_of(attempt)) {
        // A node with no driver gives no UUID, and one that fences its cards numbers each job's from 0.
        auto& changes =
            comings_and_goings[attempt.node ? strfmt("{} {}", trial.id, grant.label()) : grant.uuid];
        changes.emplace_back(attempt.started_at, 1);
        changes.emplace_back(end_of(attempt, now), -1);
      }
    }
  }
  Occupancy occupancy;
  for (auto& [card, changes] : comings_and_goings) {
    std::ranges::sort(changes);
    int present = 0;
    for (Time last = changes.front().first; const auto& [at, change] : changes) {
      const Duration time = at - std::exchange(last, at);
      if (present > 0) occupancy.held += time;
      if (present > 1) occupancy.shared += time;
      occupancy.summed += time * present;
      present += change;
    }
  }
  return occupancy;
}

/// What each trial in `state` took in its last attempt, as if it had its cards to itself.
std::vector<Duration> card_times(std::span<const Job> trials, JobState state, Time now) {
  std::vector<Duration> times;
  for (const Job& trial : trials) {
    if (trial.state != state || trial.attempts.empty()) continue;
    const Attempt& last = trial.attempts.back();
    times.push_back((end_of(last, now) - last.started_at) * std::ssize(cards_of(last)));
  }
  return times;
}

std::optional<Duration> cut_off(std::span<const Job> trials, Time now) {
  std::vector<Duration> full = card_times(trials, JobState::succeeded, now);
  const std::vector<Duration> pruned = card_times(trials, JobState::pruned, now);
  if (full.empty() || pruned.empty()) return std::nullopt;
  const auto median = full.begin() + std::ssize(full) / 2;
  std::ranges::nth_element(full, median);
  Duration sum{};
  for (const Duration time : pruned) sum += std::max(*median - time, Duration{});
  return sum;
}

}  // namespace

GpuTime gpu_time_of(const Sweep& sweep, std::span<const Job> trials, Time now) {
  const Occupancy occupancy = occupancy_of(trials, now);
  GpuTime time{.spent = occupancy.held};
  if (occupancy.summed == Duration{}) return time;
  // What was cut off would have shared its cards as the rest did.
  if (const std::optional<Duration> cut = cut_off(trials, now))
    time.saved_by_stopping = stretched(*cut, 1.0 * occupancy.held / occupancy.summed);
  if (const SharingTally& tally = sweep.sharing; tally.paid > 0)
    time.saved_by_sharing = stretched(occupancy.shared, tally.paid_speeds / tally.paid - 1);
  return time;
}

}  // namespace gpuherd::core
