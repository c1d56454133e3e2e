#pragma once

#include <optional>
#include <string>

#include "core/job.hpp"
#include "core/outcome.hpp"

// What is said of a trial that ended well without reporting a metric that its sweep depends on.

namespace gpuherd::core {

/// The sentences of a `no-result` verdict. Nothing if the job has every result that it owes.
std::optional<std::string> missing_result(const Job& job, const Outcome& outcome);

/// A warning, if early stopping had nothing to follow in a trial that succeeded.
std::optional<std::string> missing_curve(const Job& trial);

}  // namespace gpuherd::core
