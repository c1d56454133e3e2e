#pragma once

#include <optional>
#include <string>

#include "base/json_fwd.hpp"

// The sweeps of the API, and their trials' results.

namespace gpuherd::cli {

/// `12 succeeded, 1 failed, 1 running`.
std::string counts_text(const Json& sweep);
int ended_trials(const Json& sweep);
/// What sharing cards has gained a sweep, or why it stopped.
std::string sharing_text(const Json& sweep);
/// `maximize acc and minimize latency`.
std::string goals_text(const Json& sweep);
/// `acc 0.97, latency 31`: the objectives that a trial or point has a value for.
std::string objectives_text(const Json& trial);
/// `0.97 ± 0.01`, or the value alone: one objective of a point.
std::string mean_text(const Json& point, const std::string& objective);
/// `latency <= 20 (it is 31)`, for each constraint that an ended trial broke or did not report.
std::string breaches_text(const Json& trial);
/// `job 9, with val_acc 0.97`; with repeats, `job 9, with mean val_acc 0.97 ± 0.01 over 3 seeds`.
std::string best_text(const Json& sweep);
/// The best result so far; with repeats, the best mean.
std::optional<double> best_objective(const Json& sweep);

}  // namespace gpuherd::cli
