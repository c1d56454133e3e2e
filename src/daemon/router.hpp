#pragma once

#include "daemon/engine.hpp"
#include "daemon/http_server.hpp"

namespace gpuherd::daemon {

/// The handler that serves the API from `engine`. It stops the loop when a client asks the daemon to exit.
HttpHandler make_router(Loop& loop, Engine& engine, const Home& home);

}  // namespace gpuherd::daemon
