#pragma once

#include <functional>

#include "base/fd.hpp"
#include "base/home.hpp"
#include "base/result.hpp"

namespace gpuherd::api {

/// Connects to the account's daemon. The error's code is ECONNREFUSED if none is running.
Result<Fd> connect_to_daemon(const Home& home);

/// The same, but starts one if none is running. Of many callers at once, one starts it. A caller inside
/// a job only waits a little for one, since a daemon started there would end with the job.
/// The error's code is ECONNRESET if the daemon was killed as it started.
Result<Fd> connect_or_start(const Home& home);

/// Calls `stop`, then starts a daemon. No command that was waiting on the old one can start its own between.
Status replace_daemon(const Home& home, const std::function<Status()>& stop);

/// Says that `cause` kept gpuherd from writing to its state folder, and what to do.
Error unwritable_state(const Home& home, const Error& cause);

}  // namespace gpuherd::api
