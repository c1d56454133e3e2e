#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/result.hpp"
#include "cli/command.hpp"
#include "core/request.hpp"

// What the commands that make or change jobs have in common.

namespace gpuherd::cli {

/// `own`, followed by a flag for each job option.
std::vector<Flag> with_job_flags(std::vector<Flag> own = {});
/// `own`, followed by --executor and the flags for Slurm.
std::vector<Flag> with_executor_flags(std::vector<Flag> own);

/// The job options among the flags: checked, and as they were typed.
Result<core::Options> job_options(const Arguments& arguments);

/// Warns if the flags would let a container reach cards that it is not given.
void warn_of_exposure(const Arguments& arguments);

/// The body of `POST /v1/jobs`.
Result<Json> submission(const std::vector<std::vector<std::string>>& commands, const Arguments& arguments);

}  // namespace gpuherd::cli
