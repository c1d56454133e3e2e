#include "base/loopback.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "base/text.hpp"

namespace gpuherd {
namespace {

/// The kernel's table can skip a line when it changes between two reads.
constexpr int table_passes = 3;

union Address {
  sockaddr any;
  sockaddr_in four;
  sockaddr_in6 six;
};

/// As /proc/net/tcp and tcp6 spell it. `mapped` goes before an IPv4 address.
std::string table_text(const Address& address, std::string_view mapped) {
  if (address.any.sa_family == AF_INET)
    return strfmt("{}{:08X}:{:04X}", mapped, address.four.sin_addr.s_addr, ntohs(address.four.sin_port));
  std::string text;
  for (const std::uint32_t word : address.six.sin6_addr.s6_addr32) text += strfmt("{:08X}", word);
  return strfmt("{}:{:04X}", text, ntohs(address.six.sin6_port));
}

/// The account of the open socket whose line in `table` has these local and remote addresses.
std::optional<std::int64_t> account_in(const char* table, const std::string& ends) {
  constexpr std::size_t account_column = 4;  // After the addresses.
  constexpr std::size_t inode_column = 6;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(table, "re"), std::fclose);
  for (std::array<char, 256> line; file && std::fgets(line.data(), line.size(), file.get()) != nullptr;) {
    const std::string_view text = line.data();
    const std::size_t at = text.find(ends);
    if (at == std::string_view::npos) continue;
    std::vector<std::string_view> columns = split(text.substr(at + ends.size()), ' ');
    std::erase(columns, "");
    // A socket that has been closed has no inode, and may be listed as root's.
    if (columns.size() > inode_column && columns[inode_column] != "0")
      return parse_integer(columns[account_column]);
  }
  return std::nullopt;
}

}  // namespace

Result<LoopbackListener> listen_on_loopback(int family, int port) {
  Fd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const std::uint16_t wanted = htons(static_cast<std::uint16_t>(port));
  Address address = family == AF_INET ? Address{.four = {AF_INET, wanted, {htonl(INADDR_LOOPBACK)}}}
                                      : Address{.six = {AF_INET6, wanted, 0, in6addr_loopback}};
  socklen_t size = sizeof address;
  if (socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
      ::bind(socket.get(), &address.any, size) == 0 && ::listen(socket.get(), SOMAXCONN) == 0 &&
      ::getsockname(socket.get(), &address.any, &size) == 0) {
    return LoopbackListener{std::move(socket),
                            ntohs(family == AF_INET ? address.four.sin_port : address.six.sin6_port)};
  }
  return os_failure("cannot listen on {}:{}", family == AF_INET ? "127.0.0.1" : "[::1]", port);
}

bool loopback_peer_is_owner(int socket) {
  Address own{};
  Address peer{};
  socklen_t size = sizeof own;
  if (::getsockname(socket, &own.any, &size) != 0 || own.any.sa_family == AF_UNIX ||
      ::getpeername(socket, &peer.any, &size) != 0) {
    return false;
  }
  const auto ends = [&](std::string_view mapped) {
    return strfmt(" {} {} ", table_text(peer, mapped), table_text(own, mapped));
  };
  for (int pass = 0; pass < table_passes; ++pass) {
    std::optional<std::int64_t> account;
    if (own.any.sa_family == AF_INET) account = account_in("/proc/net/tcp", ends(""));
    // An IPv6 socket may have connected to the IPv4 address.
    if (!account) account = account_in("/proc/net/tcp6", ends(strfmt("{:024X}", htonl(0xFFFF))));
    if (account) return *account == ::geteuid();
  }
  return false;
}

std::string host_name(const HttpRequest& request) {
  const std::string_view host = request.header("host");
  const std::size_t colon = host.rfind(':');
  return lowercase(colon == std::string_view::npos || host.ends_with(']') ? host : host.substr(0, colon));
}

bool names_loopback(std::string_view name) {
  return name == "127.0.0.1" || name == "localhost" || name == "[::1]";
}

bool is_from_another_site(const HttpRequest& request) {
  // The browser's own word holds behind a proxy that rewrites Host. No page can forge it.
  if (!request.headers.contains("origin") || request.header("sec-fetch-site") == "same-origin") return false;
  const std::string origin = lowercase(request.header("origin"));
  const std::string host = lowercase(request.header("host"));
  return origin != "http://" + host && origin != "https://" + host;
}

}  // namespace gpuherd
