#pragma once

#include <string>

namespace gpuherd::core {

enum class Goal { minimize, maximize };

/// `value`, turned so that lower is better; and the way back.
constexpr double as_loss(double value, Goal goal) { return goal == Goal::maximize ? -value : value; }

/// A metric that a sweep depends on, and how to find it in a trial's output.
struct MetricSpec {
  std::string name;
  Goal goal = Goal::minimize;
  std::string regex;      ///< Its first group is the value. Empty for the built-in line shapes.
  std::string step;       ///< The name that gives a report's step. Empty for `epoch` or `step`.
  bool use_last = false;  ///< Judge a trial by its last report instead of its best.
  std::string place;      ///< Where it was named, such as `sweep.yaml:4`. May be empty.
  std::string file;       ///< A pattern for the files that hold it. Empty if the trial prints it.

  bool operator==(const MetricSpec&) const = default;
};

}  // namespace gpuherd::core
