#pragma once

#include <memory>

#include "base/bytes.hpp"
#include "base/http.hpp"

namespace gpuherd {

/// Serves HTTP on a listening socket. Destroying it closes the socket and every connection.
class HttpServer {
 public:
  struct Rules {
    Bytes max_body;
    /// Only this account may connect, which a Unix socket or a port on loopback can tell.
    bool owner_only = false;
    /// Past this many, the oldest connection that has not yet sent its request is dropped.
    std::size_t max_connections = SIZE_MAX;
  };

  HttpServer(Loop& loop, Fd listener, const Rules& rules, HttpHandler handler);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

 private:
  class Listener;
  std::shared_ptr<Listener> listener_;
};

}  // namespace gpuherd
