#include <algorithm>

#include "base/text.hpp"
#include "daemon/portal.hpp"
#include "daemon/router.hpp"
#include "daemon/routes.hpp"

namespace gpuherd::daemon::route {
namespace {

constexpr int max_port = 65535;

std::string host_from(const Json& given) {
  const std::string name = lowercase(given.get<std::string>());
  if (!name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos)
    return name;
  throw Refusal{
      bad_input("'{}' is not a host's name; give it alone, as in hub.example.org, with no scheme or port",
                printable(clipped(name, 100)))};
}

}  // namespace

Task<Json> open_portal(Call& call) {
  const std::optional<double> port = optional_member<double>(call.body, "port");
  if (port && (*port < 1 || *port > max_port))
    throw Refusal{bad_input("a port is a number from 1 to {}", max_port)};
  std::vector<std::string> hosts;
  for (const Json& host : call.body.value("hosts", Json::array())) hosts.push_back(host_from(host));

  Json reply;
  reply["url"] = need(call.services.portal.open(
      port, hosts, std::bind_front(answer, std::cref(call.services), Door::portal)));
  co_return reply;
}

Task<Json> close_portal(Call& call) {
  Json reply;
  reply["was_open"] = call.services.portal.is_open();
  call.services.portal.close();
  co_return reply;
}

}  // namespace gpuherd::daemon::route
