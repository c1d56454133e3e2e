#pragma once

#include <optional>
#include <span>

#include "core/sweep.hpp"

namespace gpuherd::core {

/// What a sweep has taken of the cards, and estimates of what more it would have taken.
struct GpuTime {
  Duration spent{};  ///< Summed over the cards. Trials that shared one count once.
  /// Had each pruned trial run for as long as the median one that succeeded. Unknown until there are both.
  std::optional<Duration> saved_by_stopping;
  /// Had its trials run one after the other. Unknown until a gain has been measured.
  std::optional<Duration> saved_by_sharing;
};

GpuTime gpu_time_of(const Sweep& sweep, std::span<const Job> trials, Time now);

}  // namespace gpuherd::core
