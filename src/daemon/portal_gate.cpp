#include "daemon/portal_gate.hpp"

#include <algorithm>

#include "base/loopback.hpp"
#include "base/text.hpp"
#include "page/page.hpp"

namespace gpuherd::daemon {
namespace {

constexpr std::string_view policy_header = "Content-Security-Policy";
constexpr Duration cookie_lifetime = 30 * 24h;

/// Takes as long wherever they differ.
bool is_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  int difference = 0;
  for (std::size_t at = 0; at < secret.size(); ++at) difference |= given[at] ^ secret[at];
  return difference == 0;
}

bool takes_token(const PortalKeys& keys, HttpRequest& request) {
  constexpr std::string_view scheme = "bearer ";
  const auto in_link = request.query.extract("token");
  const std::string_view header = request.header("authorization");
  return (in_link && is_secret(in_link.mapped(), keys.token)) ||
         (lowercase(header).starts_with(scheme) && is_secret(trim(header.substr(scheme.size())), keys.token));
}

bool has_cookie(const PortalKeys& keys, const HttpRequest& request) {
  return std::ranges::any_of(split(request.header("cookie"), ';'),
                             [&](std::string_view cookie) { return is_secret(trim(cookie), keys.cookie); });
}

/// Where a route's path begins, after whatever a proxy has left in front of it.
std::size_t start_of_route(std::string_view path) {
  const std::size_t versioned = path.rfind("/v1/");
  return versioned == std::string_view::npos && path.ends_with("/metrics") ? path.rfind('/') : versioned;
}

HttpReply page_reply(const PortalKeys& keys, const HttpRequest& request) {
  const bool takes_gzip = request.header("accept-encoding").find("gzip") != std::string_view::npos;
  HttpReply reply{.body = std::string(takes_gzip ? page::gzipped() : page::html()),
                  .content_type = "text/html; charset=utf-8",
                  .headers = {{policy_header, std::string(trim(page::policy()))},
                              // With no Path, it goes to the folder of the address that the browser used.
                              {"Set-Cookie", strfmt("{}; Max-Age={}; HttpOnly; SameSite=Lax", keys.cookie,
                                                    cookie_lifetime / 1s)}}};
  if (takes_gzip) reply.headers.emplace_back("Content-Encoding", "gzip");
  return reply;
}

}  // namespace

std::optional<HttpReply> pass_gate(const PortalKeys& keys, HttpRequest& request) {
  const std::size_t route = start_of_route(request.path);
  const bool is_for_page = route == std::string_view::npos && request.method == "GET";
  const auto refusal = [&](unsigned status, const std::string& why) {
    // A person reads the answer in place of the page.
    HttpReply reply = is_for_page ? HttpReply{status, "gpuherd: " + why + "\n", "text/plain; charset=utf-8"}
                                  : error_reply(status, why);
    if (status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
    return reply;
  };

  if (const std::string name = host_name(request);
      !names_loopback(name) && std::ranges::count(keys.hosts, name) == 0) {
    return refusal(
        403, strfmt("the portal does not answer to the name '{}'; if that is your own proxy, give it to "
                    "`gpuherd portal --allow-host`",
                    printable(clipped(name, 100))));
  }
  if (is_from_another_site(request)) return refusal(403, "the portal does not answer other sites' pages");
  if (!takes_token(keys, request) && !(is_for_page && has_cookie(keys, request)))
    return refusal(401,
                   "the portal's token is missing or out of date; `gpuherd portal` prints a link with it");
  if (is_for_page) return page_reply(keys, request);
  if (route != std::string_view::npos) request.path.erase(0, route);
  return std::nullopt;
}

void add_safeguards(HttpReply& reply) {
  if (std::ranges::none_of(reply.headers, [](const auto& header) { return header.first == policy_header; }))
    reply.headers.emplace_back(policy_header, "default-src 'none'; frame-ancestors 'none'");
  reply.headers.insert(reply.headers.end(), {{"Cache-Control", "no-store"},
                                             {"X-Content-Type-Options", "nosniff"},
                                             {"Referrer-Policy", "no-referrer"},
                                             {"Cross-Origin-Resource-Policy", "same-origin"}});
}

}  // namespace gpuherd::daemon
