#pragma once

#include "base/time.hpp"

// The daemon's threads are fibers here. Each runs until it waits, and goes on when the agenda says, so a seed
// fixes how they interleave.

namespace gpuherd::simulation {

/// Lets other events happen for that long. On the loop's own thread, it returns at once.
void sleep_in_thread(Duration time);

}  // namespace gpuherd::simulation
