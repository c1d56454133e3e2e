#pragma once

#include <optional>
#include <string>

#include "base/json_fwd.hpp"
#include "core/ids.hpp"

// The bodies of random requests for new work.

namespace gpuherd::simulation {

/// The named queues that jobs may ask for, whether or not they exist at the time.
std::string any_queue();

/// They may wait for `earlier`.
Json any_jobs(const std::string& name, std::optional<core::JobId> earlier);
Json any_sweep(const std::string& name, std::optional<core::JobId> earlier);

}  // namespace gpuherd::simulation
