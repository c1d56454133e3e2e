#pragma once

#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "base/http.hpp"

// A port on loopback, which every account on the machine and every page in the owner's browser can reach.

namespace gpuherd {

struct LoopbackListener {
  Fd socket;
  int port = 0;
};

/// `family` is AF_INET or AF_INET6. The port 0 is any free one.
Result<LoopbackListener> listen_on_loopback(int family, int port);

/// Whether the other end of a TCP connection is a socket that this account holds open.
bool loopback_peer_is_owner(int socket);

/// The name in the Host header, in lower case. The port proves nothing, since a forward may change it.
std::string host_name(const HttpRequest& request);

/// A site can point its own name at loopback, so no other name is to be trusted.
bool names_loopback(std::string_view name);

bool is_from_another_site(const HttpRequest& request);

}  // namespace gpuherd
