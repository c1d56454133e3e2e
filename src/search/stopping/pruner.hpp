#pragma once

#include <memory>
#include <optional>
#include <string>

#include "search/stopping/curve.hpp"
#include "search/stopping/stopping_rule.hpp"

namespace gpuherd::search {

/// A decision to stop a trial.
struct Stop {
  std::string why;  ///< Whole sentences, with the evidence.
  /// Where it was stopped, on a scale that all of the sweep's trials share, and how it stood there.
  /// Both are finite, and a lower loss is better.
  double step = 0;
  double loss = 0;
};

/// Follows the curves of one sweep's trials. A judgement depends only on the curves and endings that it
/// knows, not on the order they came in, so a pruner that is rebuilt judges as the first one would.
class Pruner {
 public:
  virtual ~Pruner() = default;

  /// A trial's next report. Reports may go on after a stop.
  virtual void add(int number, CurvePoint point) = 0;

  /// Whether the reports added since this was last asked of the trial are reason to stop it.
  virtual std::optional<Stop> judge(int number) = 0;

  /// The trial has ended. A `complete` one ran to its own end, and succeeded.
  virtual void end(int number, bool complete) = 0;

  /// The trial starts again, so its curve no longer counts.
  virtual void forget(int number) = 0;
};

/// `metric` is the name that its sentences use.
std::unique_ptr<Pruner> make_pruner(const StoppingRule& rule, std::string metric, bool maximize);

}  // namespace gpuherd::search
