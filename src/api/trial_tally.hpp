#pragma once

#include <string>

#include "base/json_fwd.hpp"

// How a sweep's trials went, in the words that lists and events share.

namespace gpuherd::api {

/// `3/10`, or `24 (budget 5)` once the budget has been set below what has run.
std::string budget_text(int ended, int budget);

/// `2 of 9 trials failed.`, for the view of a sweep that has finished or was cancelled, whose state and
/// message would not tell. Empty for any other, and if none failed.
std::string failures_text(const Json& sweep);

}  // namespace gpuherd::api
