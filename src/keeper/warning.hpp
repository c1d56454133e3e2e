#pragma once

#include <span>
#include <vector>

#include "keeper/processes.hpp"

// A job's `--warn-signal`. Its main process is often a shell or a launcher, and the others include loaders
// and `tee`. All of those die of a signal that they do not handle, so it goes only to processes that listen.

namespace gpuherd::keeper {

/// Those of a job's `processes` that have set a handler for `signal` themselves.
std::vector<Process> listeners_among(std::span<const Process> processes, int signal);

/// Sends `signal` to the listeners among a job's processes, and says whether there were any.
bool send_warning(const Census& census, int signal);

}  // namespace gpuherd::keeper
