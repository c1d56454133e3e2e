#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "core/metric_spec.hpp"

namespace gpuherd::core {

constexpr std::size_t max_objectives = 8;
constexpr std::size_t max_constraints = 16;

/// A bound on the last value of a metric, such as `latency <= 20`.
struct Constraint {
  enum class Relation { at_most, at_least, below, above };

  std::string metric;
  Relation relation = Relation::at_most;
  double bound = 0;
  std::string place;  ///< As a metric's.

  bool operator==(const Constraint&) const = default;

  /// By how much `value` passes the bound: 0 or less exactly where it holds. Finite, whatever the value.
  [[nodiscard]] double violation(double value) const;
};

std::string to_string(const Constraint& constraint);
Result<Constraint> parse_constraint(std::string_view text);

/// What a sweep's trials are judged by, beside its metric.
struct Criteria {
  std::vector<MetricSpec> objectives;  ///< Those after the first.
  std::vector<Constraint> constraints;
  std::optional<MetricSpec> followed;  ///< The metric of its early stopping, if it has any.

  bool operator==(const Criteria&) const = default;
};

/// The names that a trial is expected to report for them.
std::vector<std::string> metrics_of(const Criteria& criteria);

}  // namespace gpuherd::core
