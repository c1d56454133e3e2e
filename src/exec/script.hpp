#pragma once

#include <string>

#include "core/job.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::exec {

/// A shell script that runs `job` without gpuherd, with `dir` as the job's own folder. The environment
/// may hold secrets, so it goes in a private file there, which the script reads. `engine` is the setting
/// `container_engine`.
Result<std::string> write_replay_script(const core::Job& job, const std::string& dir,
                                        const keeper::Spool& spool, const std::string& engine);

}  // namespace gpuherd::exec
