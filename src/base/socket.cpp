#include "base/socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/files.hpp"

namespace gpuherd {
namespace {

/// A socket's address holds 107 bytes, so the folder is named through a descriptor of it.
Result<Fd> open_socket(const std::string& path, int type, int (*attach)(int, const sockaddr*, socklen_t),
                       std::string_view verb) {
  const std::size_t slash = path.rfind('/');
  GPUHERD_CHECK(slash != std::string::npos);
  const Fd folder = GPUHERD_TRY(open_file(path.substr(0, slash + 1), O_PATH | O_DIRECTORY));
  sockaddr_un address{.sun_family = AF_UNIX};
  strfmt("/proc/self/fd/{}{}", folder.get(), path.substr(slash))
      .copy(address.sun_path, sizeof address.sun_path - 1);

  Fd socket(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  if (!socket || attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return os_failure("cannot {} {}", verb, path);
  }
  return socket;
}

struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(max_passed_fds * sizeof(int))> bytes{};
};

}  // namespace

Result<Fd> listen_at(const std::string& path, int type) {
  ::unlink(path.c_str());
  Fd socket = GPUHERD_TRY(open_socket(path, type, ::bind, "listen at"));
  if (::listen(socket.get(), SOMAXCONN) != 0) return os_failure("cannot listen at {}", path);
  return socket;
}

Result<Fd> connect_to(const std::string& path, int type) {
  return open_socket(path, type, ::connect, "connect to");
}

Result<std::pair<Fd, Fd>> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return os_failure("cannot make a socket pair");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

bool peer_is_owner(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == ::geteuid();
}

Status send_message(int socket, std::string_view data, std::span<const int> fds) {
  GPUHERD_CHECK(!data.empty() && fds.size() <= max_passed_fds);
  iovec part{const_cast<char*>(data.data()), data.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  Control control;
  if (!fds.empty()) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(fds.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    *rights = {.cmsg_len = CMSG_LEN(fds.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  }
  if (TEMP_FAILURE_RETRY(::sendmsg(socket, &message, MSG_NOSIGNAL)) < 0) return os_failure("cannot send");
  return {};
}

Result<Message> receive_message(int socket, std::size_t limit) {
  Message received{.data = std::string(limit, '\0')};
  iovec part{received.data.data(), limit};
  Control control;
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  const ssize_t size = TEMP_FAILURE_RETRY(::recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
  if (size < 0) return os_failure("cannot receive");
  received.data.resize(static_cast<std::size_t>(size));

  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::vector<int> fds((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(fds.data(), CMSG_DATA(rights), fds.size() * sizeof(int));
    for (const int fd : fds) received.fds.emplace_back(fd);
  }
  if ((message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) return system_failure("cannot receive", EMSGSIZE);
  return received;
}

}  // namespace gpuherd
