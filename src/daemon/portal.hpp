#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/home.hpp"
#include "base/http_server.hpp"
#include "daemon/portal_gate.hpp"

namespace gpuherd::daemon {

/// The port on loopback, which is closed until it is asked for.
///
/// Each opening has a new token. Once the port is closed, another account can listen on it, and an open tab
/// would hand it the token.
class Portal {
 public:
  Portal(Loop& loop, const Home& home);
  ~Portal() { close(); }

  /// Returns the link. One that is open stays as it is, unless `port` is another; `hosts` are added to
  /// those that it answers to. Requests that pass its gate go to `routes`.
  Result<std::string> open(std::optional<int> port, const std::vector<std::string>& hosts,
                           HttpHandler routes);
  void close();
  [[nodiscard]] bool is_open() const { return server_.has_value(); }

 private:
  Loop& loop_;
  std::string token_file_;
  PortalKeys keys_;
  int port_ = 0;
  std::optional<HttpServer> server_;
};

}  // namespace gpuherd::daemon
