#pragma once

// loop.cpp stands in for base/loop.cpp: the daemon's callbacks and timers are events on the agenda.

namespace gpuherd::simulation {

/// Puts a call on the agenda for each `FdWatch` whose descriptor is readable.
void notice_readable_descriptors();

}  // namespace gpuherd::simulation
