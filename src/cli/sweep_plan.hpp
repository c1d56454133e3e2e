#pragma once

#include <string>

#include "base/result.hpp"
#include "cli/command.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::cli {

/// The sweep that the flags state, over a file if the operand names one, with a seed drawn if it needs one.
Result<formats::SweepFile> plan_sweep(const Arguments& arguments);

/// What `sweep --check` prints, for trials that would run in `folder`.
Status print_plan(const formats::SweepFile& plan, const std::string& folder, bool json);

}  // namespace gpuherd::cli
