#include "core/sweep_pace.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace gpuherd::core {
namespace {

constexpr std::size_t lengths_kept = 50;

using Seconds = std::chrono::duration<double>;

/// When the last of `trials` ends, if each takes `length` and starts as soon as one of `lanes` is free.
/// `lanes` is sorted, and holds when each is first free.
Seconds end_of(std::int64_t trials, Seconds length, const std::vector<Seconds>& lanes) {
  if (trials <= 0) return lanes.back();
  const std::int64_t count = std::ssize(lanes);
  const std::int64_t rounds = (trials + count - 1) / count;
  const Seconds first_free = lanes[static_cast<std::size_t>((trials - 1) % count)];
  return std::max(lanes.back(), first_free + length * static_cast<double>(rounds));
}

}  // namespace

void SweepPace::add(JobState state, Duration length, int at_once) {
  // Bad parameters fail soonest, so the first failures say nothing of the rest.
  if (state == JobState::cancelled || (state == JobState::failed && lengths_.empty())) return;
  if (lengths_.size() == lengths_kept) lengths_.pop_front();
  lengths_.push_back(length);
  at_once_ = at_once;
}

std::optional<Duration> SweepPace::usual_length(std::span<const Underway> running) const {
  std::vector<Duration> lengths(lengths_.begin(), lengths_.end());
  for (const Underway& trial : running) {
    if (trial.left && lengths_.empty()) lengths.push_back(trial.age + *trial.left);
  }
  if (lengths.empty()) return std::nullopt;
  return std::reduce(lengths.begin(), lengths.end()) / std::ssize(lengths);
}

std::optional<Duration> SweepPace::left(const Rest& rest) const {
  const std::optional<Duration> length = usual_length(rest.running);
  if (!length) return rest.unstarted ? std::nullopt : rest.starts_for;
  if (!rest.unstarted && !rest.starts_for) return std::nullopt;

  std::vector<Seconds> lanes;
  std::int64_t suspended = 0;
  for (const Underway& trial : rest.running) {
    if (trial.suspended) {
      ++suspended;
    } else {
      lanes.emplace_back(trial.left.value_or(std::max(*length - trial.age, Duration{})));
    }
  }
  // A lane is empty for a moment between two trials.
  const int usual_lanes = std::max(std::min(at_once_, rest.concurrency.value_or(at_once_)), 1);
  lanes.resize(std::max(lanes.size(), static_cast<std::size_t>(usual_lanes)));
  std::ranges::sort(lanes);

  Seconds end = Seconds::max();
  if (rest.unstarted) end = end_of(*rest.unstarted + suspended, *length, lanes);
  if (rest.starts_for) end = std::min(end, std::max<Seconds>(lanes.back(), *rest.starts_for + *length / 2));
  return end > max_duration ? std::nullopt : std::optional(std::chrono::round<Duration>(end));
}

}  // namespace gpuherd::core
