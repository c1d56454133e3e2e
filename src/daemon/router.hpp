#pragma once

#include "base/http.hpp"
#include "daemon/services.hpp"

namespace gpuherd::daemon {

/// Where a request came in. The portal's port has no route that starts a new command, or stops the daemon.
enum class Door { socket, portal };

/// Answers a request with the route of docs/http-api.md that it names.
void answer(const Services& services, Door door, HttpRequest request, Respond respond);

}  // namespace gpuherd::daemon
