#pragma once

#include "daemon/call.hpp"

namespace gpuherd::daemon {

/// The cards, the unfinished and latest jobs, and the sweeps, as `GET /v1/overview` gives them. Its cost is
/// bounded, and little of it falls on the scheduler's thread.
Task<Json> gather_overview(Call& call);

}  // namespace gpuherd::daemon
