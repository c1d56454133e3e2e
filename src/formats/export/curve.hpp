#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace gpuherd::formats {

/// Optuna's intermediate values: one for each of some whole steps.
using Curve = std::map<std::int64_t, double>;

/// Thins a trial's reports of one metric to a curve, in memory that does not grow with their number.
class CurveBuilder {
 public:
  /// `limit` is at least 2.
  explicit CurveBuilder(std::size_t limit) : limit_(limit) {}

  void add(std::optional<double> step, double value);

  /// Evenly spaced reports from the first, and the last. They keep their steps if all have a whole one and
  /// none falls, and the last at a step counts. Otherwise they are counted from 1.
  [[nodiscard]] Curve curve() const;

 private:
  struct Report {
    std::int64_t count = 0;
    double step = 0;
    double value = 0;
  };

  std::size_t limit_;
  std::vector<Report> kept_;
  Report last_;
  std::int64_t stride_ = 1;
  bool has_steps_ = true;
};

/// At each step, the mean of the curves that have it.
Curve mean_of(std::span<const Curve> curves);

}  // namespace gpuherd::formats
