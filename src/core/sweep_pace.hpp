#pragma once

#include <deque>
#include <optional>
#include <span>

#include "core/job.hpp"

namespace gpuherd::core {

/// Works out from the lengths of a sweep's latest trials how much longer it will run.
class SweepPace {
 public:
  struct Underway {
    Duration age{};
    std::optional<Duration> left;
    bool suspended = false;
  };

  /// What a sweep has yet to do. With neither bound it has no end in sight.
  struct Rest {
    std::span<const Underway> running;
    std::optional<std::int64_t> unstarted;
    std::optional<Duration> starts_for;  ///< After this long no more trials start.
    std::optional<int> concurrency;
  };

  /// A trial has ended in `state` after working for `length`, as one of `at_once`.
  void add(JobState state, Duration length, int at_once);

  /// Nothing while no trial has shown how long one takes, unless only its time limit bounds it.
  [[nodiscard]] std::optional<Duration> left(const Rest& rest) const;

 private:
  [[nodiscard]] std::optional<Duration> usual_length(std::span<const Underway> running) const;

  std::deque<Duration> lengths_;
  int at_once_ = 1;
};

}  // namespace gpuherd::core
