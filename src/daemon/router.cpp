#include "daemon/router.hpp"

#include <array>

#include "base/text.hpp"
#include "daemon/routes.hpp"

namespace gpuherd::daemon {
namespace {

constexpr std::size_t max_key_bytes = 200;

struct Route {
  std::string_view method;
  std::string_view path;
  Task<Json> (*answer)(Call&);
};

constexpr std::array<Route, 19> routes{{
    {"GET", "/v1/daemon", route::describe_daemon},
    {"DELETE", "/v1/daemon", route::stop_daemon},
    {"GET", "/v1/gpus", route::gpus},
    {"POST", "/v1/jobs", route::submit_jobs},
    {"GET", "/v1/jobs", route::list_jobs},
    {"GET", "/v1/jobs/ID", route::show_job},
    {"POST", "/v1/jobs/ID/replay", route::replay},
    {"POST", "/v1/jobs/ID/script", route::script},
    {"POST", "/v1/sweeps", route::submit_sweep},
    {"GET", "/v1/sweeps", route::list_sweeps},
    {"GET", "/v1/sweeps/ID", route::show_sweep},
    {"GET", "/v1/sweeps/ID/results", route::sweep_results},
    {"GET", "/v1/sweeps/ID/points", route::sweep_points},
    {"POST", "/v1/wait", route::wait},
    {"POST", "/v1/cancel", route::cancel},
    {"POST", "/v1/retry", route::retry},
    {"POST", "/v1/pause", route::pause},
    {"POST", "/v1/resume", route::resume},
    {"POST", "/v1/set", route::set},
}};

/// Finds the route, and fills `call` from the request.
const Route& prepare(const HttpRequest& request, Call& call) {
  const std::vector<std::string_view> target = split(request.target, '?');
  if (target.size() > 1) {
    for (const std::string_view pair : split(target[1], '&')) {
      const std::vector<std::string_view> parts = split(pair, '=');
      if (!pair.empty()) call.query[std::string(parts.front())] = parts.size() > 1 ? parts.back() : "";
    }
  }
  if (!request.body.empty()) call.body = need(parse_json(request.body));
  if (request.idempotency_key.size() > max_key_bytes)
    throw Refusal{bad_input("an Idempotency-Key has at most {} bytes", max_key_bytes)};
  call.idempotency_key = request.idempotency_key;

  const auto fits = [&](std::string_view pattern, std::string_view segment) {
    if (pattern == "ID") call.id = segment;
    return pattern == "ID" || pattern == segment;
  };
  const std::vector<std::string_view> segments = split(target[0], '/');
  for (const Route& route : routes) {
    if (route.method == request.method && std::ranges::equal(split(route.path, '/'), segments, fits))
      return route;
  }
  throw Refusal{not_found("there is no route {} {}; if gpuherd was upgraded, run `gpuherd daemon stop`",
                          printable(clipped(request.method, 20)), printable(clipped(target[0], 100)))};
}

HttpReply refuse(const Error& error) {
  const unsigned status = error.kind == Error::Kind::bad_input   ? 400
                          : error.kind == Error::Kind::not_found ? 404
                                                                 : 503;
  return {status, json_text({{"error", error.message}})};
}

Detached serve(Loop& loop, Engine& engine, const Home& home, HttpRequest request, Respond respond) {
  Call call(engine, home);
  HttpReply reply;
  try {
    const Route& route = prepare(request, call);
    std::optional<std::string> first_answer;
    if (!call.idempotency_key.empty()) {
      first_answer =
          co_await call.read([&](store::Store& store) { return store.receipt(call.idempotency_key); });
    }
    if (first_answer) {
      reply.json = std::move(*first_answer);
    } else {
      const Json answer = co_await route.answer(call);
      reply.json = json_text(answer);
    }
  } catch (const Refusal& refusal) {
    reply = refuse(refusal.error);
  } catch (const Json::exception& error) {
    reply = refuse(bad_input("the request has the wrong shape: {}", printable(clipped(error.what(), 200))));
  }
  if (call.then_stop) reply.sent = [&loop] { loop.stop(); };
  respond(std::move(reply));
}

}  // namespace

HttpHandler make_router(Loop& loop, Engine& engine, const Home& home) {
  return [&](HttpRequest request, Respond respond) {
    serve(loop, engine, home, std::move(request), std::move(respond));
  };
}

}  // namespace gpuherd::daemon
