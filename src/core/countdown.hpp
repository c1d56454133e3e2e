#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "base/time.hpp"

namespace gpuherd::core {

/// Works out from an attempt's counts, such as `120/430`, how much longer it will run. Times are the
/// attempt's age, so a suspension plays no part.
///
/// A job may show several counts: one that loads the data, one that trains, one that validates. They are told
/// apart by their totals, and the one that has gone on longest speaks for the job.
class Countdown {
 public:
  void observe(std::int64_t done, std::int64_t total, Duration age);

  /// Nothing where a figure would mislead: while no rate is known, once the count is full or has stalled,
  /// and for a count that starts again or is too brief to be the job's main work.
  [[nodiscard]] std::optional<Duration> left(Duration age) const;

 private:
  struct Mark {
    std::int64_t done = 0;
    Duration at{};
  };

  struct Series {
    std::int64_t total = 0;
    Mark first;
    Mark last;
    std::deque<Mark> marks;  ///< Earlier advances, thinned out. The rate is taken from the first.
    Duration longest_wait{};
    bool repeats = false;

    void advance(Mark mark);
    [[nodiscard]] bool is_over(Duration age) const;
    [[nodiscard]] std::optional<Duration> left(Duration age) const;
  };

  std::vector<Series> series_;
};

}  // namespace gpuherd::core
