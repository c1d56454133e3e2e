#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "search/config.hpp"

namespace gpuherd::search {

/// Hyperband's table, with NNI's rounding. A *level* is a budget, from 0 for the smallest. Brackets are
/// numbered from 0, and each starts a level above the one before it, round and round. Its *rungs* are its
/// levels, counted from the one where it starts.
class Ladder {
 public:
  explicit Ladder(const BracketOptions& options);

  [[nodiscard]] int levels() const { return static_cast<int>(budgets_.size()); }
  [[nodiscard]] std::int64_t budget(int level) const { return budgets_[static_cast<std::size_t>(level)]; }
  /// The highest level that `budget` is enough for, or else the lowest.
  [[nodiscard]] int level_of(double budget) const;

  [[nodiscard]] int first_level(int bracket) const { return bracket % levels(); }
  [[nodiscard]] int rungs(int bracket) const { return levels() - first_level(bracket); }
  /// The new points that a bracket starts with.
  [[nodiscard]] std::size_t entrants(int bracket) const;
  /// The places on a rung of a bracket that started with `entrants`. There is always one.
  [[nodiscard]] std::size_t places(std::size_t entrants, int rung) const;

 private:
  double eta_;
  std::vector<std::int64_t> budgets_;
};

}  // namespace gpuherd::search
