#pragma once

#include "base/json_fwd.hpp"
#include "cli/sheet.hpp"

namespace gpuherd::cli {

/// Adds what a sweep's file decides: the search, its limits, and what each trial runs.
void describe_plan(Sheet& sheet, const Json& sweep);

}  // namespace gpuherd::cli
