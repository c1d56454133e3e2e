#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.hpp"

// Unix sockets. `type` is SOCK_STREAM or SOCK_SEQPACKET, and a path may be of any length.

namespace gpuherd {

/// Listens at `path`, replacing whatever is there.
Result<Fd> listen_at(const std::string& path, int type);

/// With SOCK_NONBLOCK in `type`, a listener that is not accepting is an error instead of a wait.
Result<Fd> connect_to(const std::string& path, int type);

Result<std::pair<Fd, Fd>> socket_pair(int type);

/// Whether the other end belongs to this account.
bool peer_is_owner(int socket);

constexpr std::size_t max_passed_fds = 8;

/// Sends one message with copies of `fds`. Never raises SIGPIPE.
Status send_message(int socket, std::string_view data, std::span<const int> fds = {});

struct Message {
  std::string data;  ///< Empty when the other end has closed.
  std::vector<Fd> fds;
};

/// Receives one message of at most `limit` bytes.
Result<Message> receive_message(int socket, std::size_t limit);

}  // namespace gpuherd
