#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "formats/export/curve.hpp"
#include "formats/export/distribution.hpp"
#include "search/space/flat_space.hpp"

namespace gpuherd::formats {

/// A sweep as a file of Optuna's `JournalStorage`, with a trial for each point. It is written piece by piece,
/// so that only one point's curve is in memory. docs/results.md gives the mapping.
class OptunaJournal {
 public:
  /// `sweep` and `points` are the API's, and must outlive it. The sweep has an objective.
  OptunaJournal(const Json& sweep, const search::Config& config, const Json& points);

  /// The metric that the curves are to be of, and the most values that each may have.
  [[nodiscard]] std::string curve_metric() const;
  [[nodiscard]] std::size_t curve_limit() const;

  /// The records that come first.
  [[nodiscard]] std::string study() const;
  /// Those of one point. Optuna numbers trials as they come, so every point must follow in its turn.
  [[nodiscard]] std::string trial(std::size_t number, const Curve& curve) const;

  /// Whether Optuna is told that a point is complete though it is not, since only then can it be the best.
  static bool is_promoted(const Json& point);

 private:
  const Json& sweep_;
  const Json& points_;
  std::vector<OptunaDistribution> distributions_;
  std::vector<std::vector<search::FlatSpace::Cell>> cells_;  ///< For each point.
};

}  // namespace gpuherd::formats
