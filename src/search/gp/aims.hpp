#pragma once

#include <optional>
#include <vector>

#include "search/feedback.hpp"
#include "search/gp/acquisition.hpp"
#include "search/gp/axes.hpp"

namespace gpuherd::search::gp {

struct Trial {
  Point point;
  std::optional<Feedback> feedback;  ///< None while it runs.
};

/// What the next trial should achieve, and how to look for it.
struct Plan {
  std::vector<Aim> aims;
  std::vector<Point> leaders;  ///< The best trials, best first.
  int evaluations = 0;         ///< As many of the aims as there is time for.
  bool fears_failure = false;  ///< If so, the last aim is to survive.

  /// Whether a trial there is more likely to fail than the aim allows, beyond the doubt. Once running trials
  /// have taken the best of what is safe, the promise of such a place would outweigh any risk.
  [[nodiscard]] bool is_reckless(const Vector& site) const;
};

/// Fits processes to the losses, to the failures and to each constraint that has been broken. `trials` are
/// oldest first, and none was dropped. There are no aims until some trial has a loss.
///
/// The time is bounded. Each process knows 300 ended trials at most (the best, the latest, and an even
/// sample of the rest) and the latest 100 running ones, and its kernel is fitted to 100. With hundreds of
/// dimensions it is fewer. Only the four constraints that are broken most often have a process.
Plan plan_for(const Axes& axes, const std::vector<const Trial*>& trials, const GpOptions& options,
              Random& random);

}  // namespace gpuherd::search::gp
