#include "daemon/portal.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace gpuherd::daemon {
namespace {

/// Anyone on the machine can connect, so nobody may make the daemon hold much.
constexpr HttpServer::Rules rules{.max_body = 64_KiB, .max_connections = 256};

struct Listener {
  Fd socket;
  int port = 0;
};

Result<Listener> listen_on_loopback(int port) {
  Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (socket && ::bind(socket.get(), generic, size) == 0 && ::listen(socket.get(), SOMAXCONN) == 0 &&
      ::getsockname(socket.get(), generic, &size) == 0) {
    return Listener{std::move(socket), ntohs(address.sin_port)};
  }
  Error error = os_failure("cannot listen on 127.0.0.1:{}", port);
  if (port != 0) error.message += "; give another --port, or none for any free one";
  return error;
}

std::string new_secret() { return strfmt("{:016x}{:016x}", random_bits(), random_bits()); }

}  // namespace

Portal::Portal(Loop& loop, const Home& home) : loop_(loop), token_file_(home.state + "/portal.token") {
  close();
}

Result<std::string> Portal::open(std::optional<int> port, const std::vector<std::string>& hosts,
                                 HttpHandler routes) {
  if (!is_open() || port.value_or(port_) != port_) {
    Listener listener = GPUHERD_TRY(listen_on_loopback(port.value_or(0)));
    port_ = listener.port;
    keys_.token = new_secret();
    // Portals of two machines can be forwarded to one browser, and must not replace each other's cookie.
    keys_.cookie =
        strfmt("gpuherd-{:08x}={}", static_cast<std::uint32_t>(digest_of(token_file_)), new_secret());
    // Only Prometheus needs the file, and the portal is most wanted when something is wrong, such as a full
    // disk.
    (void)write_file(token_file_, keys_.token);
    server_.emplace(loop_, std::move(listener.socket), rules,
                    [this, routes = std::move(routes)](HttpRequest request, Respond respond) {
                      const Respond safely = [respond = std::move(respond)](HttpReply reply) {
                        add_safeguards(reply);
                        respond(std::move(reply));
                      };
                      if (std::optional<HttpReply> reply = pass_gate(keys_, request))
                        return safely(std::move(*reply));
                      routes(std::move(request), safely);
                    });
  }
  for (const std::string& host : hosts) {
    if (std::ranges::count(keys_.hosts, host) == 0) keys_.hosts.push_back(host);
  }
  return strfmt("http://127.0.0.1:{}/?token={}", port_, keys_.token);
}

void Portal::close() {
  server_.reset();
  keys_ = {};
  ::unlink(token_file_.c_str());
}

}  // namespace gpuherd::daemon
