#include "daemon/router.hpp"

#include <array>
#include <variant>

#include "base/text.hpp"
#include "daemon/housekeeper.hpp"
#include "daemon/routes.hpp"

namespace gpuherd::daemon {
namespace {

constexpr std::size_t max_key_bytes = 200;

using JsonAnswer = Task<Json> (*)(Call&);
using WholeAnswer = Task<HttpReply> (*)(Call&);

struct Route {
  std::string_view method;
  std::string_view path;
  std::variant<JsonAnswer, WholeAnswer> answer;
  bool socket_only = false;
};

constexpr bool socket_only = true;

constexpr auto routes = std::to_array<Route>({
    {"GET", "/v1/daemon", route::describe_daemon},
    {"DELETE", "/v1/daemon", route::stop_daemon, socket_only},
    {"POST", "/v1/portal", route::open_portal, socket_only},
    {"DELETE", "/v1/portal", route::close_portal, socket_only},
    {"GET", "/v1/overview", route::overview},
    {"GET", "/v1/live", route::live},
    {"GET", "/v1/gpus", route::gpus},
    {"GET", "/v1/gpus/history", route::history},
    {"GET", "/v1/timeline", route::timeline},
    {"GET", "/v1/ended", route::ended},
    {"GET", "/v1/curves", route::curves},
    {"POST", "/v1/jobs", route::submit_jobs, socket_only},
    {"GET", "/v1/jobs", route::list_jobs},
    {"GET", "/v1/jobs/ID", route::show_job},
    {"GET", "/v1/jobs/ID/log", route::log},
    {"GET", "/v1/jobs/ID/curves", route::job_curves},
    {"POST", "/v1/jobs/ID/replay", route::replay, socket_only},
    {"POST", "/v1/jobs/ID/script", route::script, socket_only},
    {"POST", "/v1/sweeps", route::submit_sweep, socket_only},
    {"GET", "/v1/sweeps", route::list_sweeps},
    {"GET", "/v1/sweeps/ID", route::show_sweep},
    {"GET", "/v1/sweeps/ID/results", route::sweep_results},
    {"GET", "/v1/sweeps/ID/points", route::sweep_points},
    {"GET", "/v1/sweeps/ID/board", route::sweep_board},
    {"GET", "/v1/sweeps/ID/export", route::sweep_export},
    {"GET", "/v1/sweeps/ID/tuner", route::follow_sweep, socket_only},
    {"POST", "/v1/sweeps/ID/tuner", route::answer_for_tuner, socket_only},
    {"POST", "/v1/wait", route::wait},
    {"POST", "/v1/cancel", route::cancel},
    {"POST", "/v1/retry", route::retry},
    {"POST", "/v1/pause", route::pause},
    {"POST", "/v1/resume", route::resume},
    {"POST", "/v1/set", route::set},
    {"GET", "/v1/queues", route::list_queues},
    {"POST", "/v1/queues", route::add_queue, socket_only},
    {"POST", "/v1/queues/ID", route::change_queue, socket_only},
    {"DELETE", "/v1/queues/ID", route::remove_queue, socket_only},
    {"POST", "/v1/drain", route::drain},
    {"POST", "/v1/undrain", route::undrain},
    {"POST", "/v1/clean", route::clean, socket_only},
    {"GET", "/v1/events", route::events},
    {"GET", "/metrics", route::metrics},
});

/// Finds the route, and fills `call` from the request.
const Route& prepare(HttpRequest& request, Call& call) {
  call.query = std::move(request.query);
  if (!request.body.empty()) call.body = need(parse_json(request.body));
  call.idempotency_key = request.header("idempotency-key");
  if (call.idempotency_key.size() > max_key_bytes)
    throw Refusal{bad_input("an Idempotency-Key has at most {} bytes", max_key_bytes)};

  const auto fits = [&](std::string_view pattern, std::string_view segment) {
    if (pattern == "ID") call.id = segment;
    return pattern == "ID" || pattern == segment;
  };
  const std::vector<std::string_view> segments = split(request.path, '/');
  for (const Route& route : routes) {
    if (route.method == request.method && std::ranges::equal(split(route.path, '/'), segments, fits))
      return route;
  }
  throw Refusal{not_found("there is no route {} {}; if gpuherd was upgraded, run `gpuherd daemon stop`",
                          printable(clipped(request.method, 20)), printable(clipped(request.path, 100)))};
}

HttpReply refuse(const Error& error) {
  const unsigned status = error.kind == Error::Kind::bad_input   ? 400
                          : error.kind == Error::Kind::not_found ? 404
                                                                 : 503;
  return error_reply(status, error.message);
}

Task<HttpReply> follow(const Route& route, Door door, Call& call) {
  // A new search space would put new words into the trials' commands.
  if (door == Door::portal && (route.socket_only || call.body.contains("spec")))
    co_return error_reply(403, "that can be asked only on the daemon's socket, not through the portal");
  if (const auto* whole = std::get_if<WholeAnswer>(&route.answer)) co_return co_await (*whole)(call);

  std::optional<std::string> first_answer = co_await call.first_answer();
  if (first_answer) co_return HttpReply{.body = std::move(*first_answer)};
  const Json answer = co_await std::get<JsonAnswer>(route.answer)(call);
  co_return json_reply(answer);
}

Detached serve(const Services& services, Door door, HttpRequest request, Respond respond) {
  Call call(services);
  HttpReply reply;
  try {
    reply = co_await follow(prepare(request, call), door, call);
  } catch (const Refusal& refusal) {
    reply = refuse(refusal.error);
  } catch (const Json::exception& error) {
    reply = refuse(bad_input("the request has the wrong shape: {}", printable(clipped(error.what(), 200))));
  }
  if (call.then_stop) reply.sent = [&loop = services.loop] { loop.stop(); };
  respond(std::move(reply));
  services.housekeeper.note_work();
}

}  // namespace

void answer(const Services& services, Door door, HttpRequest request, Respond respond) {
  serve(services, door, std::move(request), std::move(respond));
}

}  // namespace gpuherd::daemon
