#pragma once

#include <string>
#include <vector>

#include "api/client.hpp"
#include "base/json_fwd.hpp"

namespace gpuherd::cli {

/// Warns if the job or sweep `id` is for Slurm, and its `command` runs a script with `#SBATCH` lines.
/// `sbatch` is given a script of gpuherd's, so it never sees them.
void warn_of_sbatch_lines(const api::Client& client, const Json& id, const std::string& folder,
                          const std::vector<std::string>& command);

}  // namespace gpuherd::cli
