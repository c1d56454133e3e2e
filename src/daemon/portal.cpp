#include "daemon/portal.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/loopback.hpp"
#include "base/process.hpp"

namespace gpuherd::daemon {
namespace {

/// Anyone on the machine can connect, so nobody may make the daemon hold much.
constexpr HttpServer::Rules rules{.max_body = 64_KiB, .max_connections = 256};

std::string new_secret() { return strfmt("{:016x}{:016x}", random_bits(), random_bits()); }

}  // namespace

Portal::Portal(Loop& loop, const Home& home) : loop_(loop), token_file_(home.state + "/portal.token") {
  close();
}

Result<std::string> Portal::open(std::optional<int> port, const std::vector<std::string>& hosts,
                                 HttpHandler routes) {
  if (!is_open() || port.value_or(port_) != port_) {
    Result<LoopbackListener> listener = listen_on_loopback(AF_INET, port.value_or(0));
    if (!listener && port)
      return failure("{}; give another --port, or none for any free one", listener.error().message);
    if (!listener) return listener.error();
    port_ = listener->port;
    keys_.token = new_secret();
    // Portals of two machines can be forwarded to one browser, and must not replace each other's cookie.
    keys_.cookie =
        strfmt("gpuherd-{:08x}={}", static_cast<std::uint32_t>(digest_of(token_file_)), new_secret());
    // Only Prometheus needs the file, and the portal is most wanted when something is wrong, such as a full
    // disk.
    (void)write_file(token_file_, keys_.token);
    server_.emplace(loop_, std::move(listener->socket), rules,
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
