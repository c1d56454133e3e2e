#pragma once

#include <functional>
#include <optional>

#include "core/reading.hpp"
#include "gpu/snapshot.hpp"

namespace gpuherd::exec {

/// The running job whose processes wear a mark.
using JobWearing = std::function<std::optional<core::JobId>(Mark)>;

/// What the driver said, in the core's terms.
core::Reading reading_of(const gpu::Snapshot& snapshot, const JobWearing& job_wearing);

}  // namespace gpuherd::exec
