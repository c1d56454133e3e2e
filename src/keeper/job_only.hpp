#pragma once

#include <string>
#include <string_view>
#include <vector>

// Some variables, such as a port, suit only the job that was given them, and a job that it submits must not
// take them for its user's choice. GPUHERD_JOB_ONLY lists them as `NAME=value`, with spaces between.

namespace gpuherd::keeper {

/// Sets a variable and lists it, unless it has a value already. `value` holds no space.
void offer_job_only(std::vector<std::string>& environment, std::string_view name, std::string_view value);

/// Lists a variable with the value that it has.
void make_job_only(std::vector<std::string>& environment, std::string_view name);

/// Removes the list, and all on it that the submitting job has not changed.
void drop_job_only(std::vector<std::string>& environment);

}  // namespace gpuherd::keeper
