#pragma once

#include "base/json_fwd.hpp"
#include "cli/sheet.hpp"

namespace gpuherd::cli {

/// The time `key` of `object`, in the local zone.
std::string local_time(const Json& object, const char* key);
/// Job options as they would be typed.
std::string options_text(const Json& options);

/// Adds the id, name and state of a job or sweep.
void describe_state(Sheet& sheet, const Json& object);

/// All about a sweep, printable but for newlines. `results` may be null.
std::string sweep_text(const Json& sweep, const Json& results, const Screen& screen);

/// Adds what a sweep's file decides: the search, its limits, and what each trial runs.
void describe_plan(Sheet& sheet, const Json& sweep);

}  // namespace gpuherd::cli
