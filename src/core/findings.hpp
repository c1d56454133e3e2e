#pragma once

#include "core/watch.hpp"

// What the readings hold against a job. Where the driver lists no process of its, they accuse it of nothing
// that another process could have done.

namespace gpuherd::core {

/// The findings that the latest reading supports, for a running job.
std::vector<Finding> findings_on(const Job& job, const Watch& watch, const Resources& resources,
                                 Duration idle_after, Instant now);

/// For a running job that has got over an out-of-memory.
std::vector<Finding> findings_on_recovery(const Job& job, const Watch& watch);

/// Those that only its end can show. Its attempt's peak has been recorded.
std::vector<Finding> last_findings_on(const Job& job, const Watch& watch, const Outcome& outcome);

/// The watchdog: why the job must be ended now, if it must.
std::optional<Interruption> offence_of(const Job& job, const Watch& watch, const Resources& resources,
                                       Instant now);

/// Whether it ran out of GPU memory at some point, whatever it did then.
bool met_gpu_oom(const Outcome& outcome);

}  // namespace gpuherd::core
