#pragma once

#include <string>

namespace gpuherd::core {

enum class Goal { minimize, maximize };

/// The metric that a sweep optimises, and how to find it in a trial's output.
struct MetricSpec {
  std::string name;
  Goal goal = Goal::minimize;
  std::string regex;      ///< Its first group is the value. Empty for the built-in line shapes.
  std::string step;       ///< The name that gives a report's step. Empty for `epoch` or `step`.
  bool use_last = false;  ///< Judge a trial by its last report instead of its best.

  bool operator==(const MetricSpec&) const = default;
};

}  // namespace gpuherd::core
