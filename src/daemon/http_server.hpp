#pragma once

#include <functional>
#include <string>

#include "base/loop.hpp"

namespace gpuherd::daemon {

struct HttpRequest {
  std::string method;
  std::string target;
  std::string idempotency_key;
  std::string body;
};

struct HttpReply {
  unsigned status = 200;
  std::string json;
  Loop::Callback sent;  ///< Optional. Runs once the reply is written, or the client has gone.
};

using Respond = std::function<void(HttpReply)>;
using HttpHandler = std::function<void(HttpRequest, Respond)>;

/// Serves HTTP on a listening Unix socket, to this account alone, for as long as the loop lives.
/// The handler must call its `Respond` once.
void serve_http(Loop& loop, Fd listener, HttpHandler handler);

}  // namespace gpuherd::daemon
