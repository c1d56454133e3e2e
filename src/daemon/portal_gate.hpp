#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/http.hpp"

// Who may use the portal's port, which any account on the machine and any page in the owner's browser can
// reach. It decides, and does nothing.

namespace gpuherd::daemon {

struct PortalKeys {
  std::string token;
  /// `NAME=SECRET`. It lets a browser load the page again once the token has left the address bar. Browsers
  /// send a cookie to every port of a host, so it opens nothing else.
  std::string cookie;
  std::vector<std::string> hosts;  ///< Names of proxies, in lower case, beside those of loopback.
};

/// Takes the token out of the query, and a proxy's prefix off the path. Returns the reply to a request
/// that is refused or is for the page; nothing for one that may go on to a route.
std::optional<HttpReply> pass_gate(const PortalKeys& keys, HttpRequest& request);

/// Keeps a reply out of caches, frames and other sites' hands.
void add_safeguards(HttpReply& reply);

}  // namespace gpuherd::daemon
