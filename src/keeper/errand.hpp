#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/fd.hpp"
#include "keeper/order.hpp"

// An errand is a short command of the user's that the daemon runs, and that is no job. It has a supervisor
// of its own, so its output costs the daemon nothing, and its time limit holds even if the daemon is killed.

namespace gpuherd::keeper {

struct Errand {
  pid_t supervisor = 0;  ///< SIGTERM makes it end the command early.
  Fd channel;            ///< Readable once all is over.
};

/// Uses the order's command, environment, folder, mark, time limit and grace. The errand is over when the
/// command's process group is empty; a process that has left the group by then, as a mailer's does, goes on.
Result<Errand> start_errand(const Order& order, std::string_view input);

/// Waits for the supervisor, and says what went wrong, with the last line of the command's output.
Status finish_errand(pid_t supervisor, int channel);

/// The supervisor's `main`.
int run_errand();

}  // namespace gpuherd::keeper
