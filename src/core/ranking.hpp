#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/job.hpp"
#include "search/config.hpp"
#include "search/feedback.hpp"

namespace gpuherd::core {

/// What a sweep ranks: a trial or, with `repeats`, the trials that differ only in their seed.
struct Contender {
  std::string params;       ///< Without the seed.
  std::vector<JobId> jobs;  ///< In the order drawn.
  JobId job{};              ///< The best of them, which stands for all.
  int results = 0;          ///< How many have a value for every objective.
  bool complete = false;    ///< Every seed has run to its end.

  // Over the trials with a result.
  std::vector<double> losses;      ///< The mean for each objective, or none.
  std::vector<double> deviations;  ///< The sample's standard deviation for each; none with one result.
  std::vector<double> violations;  ///< The mean for each constraint, or none if some trial left one out.
  bool feasible = false;           ///< It has a result, and is known to meet every constraint.
};

/// The latest results of a sweep's trials.
class Scoreboard {
 public:
  explicit Scoreboard(search::Repeats repeats) : repeats_(std::move(repeats)) {}

  /// A trial in any state. What was known of it before is replaced.
  void note(const Job& trial);

  /// In the order drawn.
  [[nodiscard]] std::vector<Contender> contenders() const;

  /// The indices of the feasible ones, by each objective in turn, and of equals the earliest first.
  /// With repeats, those that are complete come before the rest.
  [[nodiscard]] std::vector<std::size_t> ranking_of(std::span<const Contender> contenders) const;

  /// The first in the ranking.
  [[nodiscard]] std::optional<Contender> best() const;

 private:
  struct Score {
    std::string point;
    search::Feedback feedback;
    bool feasible = false;
    std::size_t constraints = 0;
  };

  void judge(Contender& contender) const;

  search::Repeats repeats_;
  std::map<JobId, Score> scores_;
};

}  // namespace gpuherd::core
