#include "nni/main.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <list>
#include <span>

#include "base/files.hpp"
#include "base/http_server.hpp"
#include "base/loopback.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "nni/rest.hpp"
#include "nni/shadow.hpp"

namespace gpuherd::nni {
namespace {

constexpr HttpServer::Rules rules{.max_body = 16_MiB, .owner_only = true, .max_connections = 256};
constexpr int max_port = 65535;
/// A launcher that has sent no config by then has died.
constexpr Duration patience_for_config = 120s;
/// For the last words to a script's tuner to go out.
constexpr Duration farewell = 100ms;

Result<Launch> launch_from(std::span<char*> words) {
  const auto value = [&](std::string_view flag) {
    const auto found = std::ranges::find(words.first(words.size() - 1), flag);
    return std::string(found + 1 == words.end() ? "" : found[1]);
  };
  const std::string action = value("--action");
  const std::string prefix = value("--url-prefix");
  const std::int64_t port = parse_integer(value("--port")).value_or(0);
  if (value("--experiment-id").empty() || value("--python-interpreter").empty())
    return bad_input("gpuherd stands in only for the manager of nni 2.10 and 3.0, on the platform local");
  if (port < 1 || port > max_port) return bad_input("a port is a number from 1 to {}", max_port);
  return Launch{.action = action == "view"     ? Launch::Action::view
                          : action == "resume" ? Launch::Action::resume
                                               : Launch::Action::create,
                .id = value("--experiment-id"),
                .folder = value("--experiments-directory") + '/' + value("--experiment-id"),
                .port = static_cast<int>(port),
                .prefix = prefix.empty() ? "" : '/' + prefix,
                .python = value("--python-interpreter"),
                .script_is_tuner = !value("--tuner-command-channel").empty(),
                .is_nni2 = environment_variable("GPUHERD_NNI_VERSION").value_or("").starts_with("2.")};
}

/// The launcher shows that the manager is to outlive it only by where it sends its output.
bool is_detached(const Launch& launch) {
  std::error_code unknown;
  return std::filesystem::equivalent("/proc/self/fd/1", launch.folder + "/log/nnictl_stdout.log", unknown);
}

/// Clients look up `localhost`. Were the port left free on ::1, another account could answer them there.
Result<std::vector<Fd>> listen_on_localhost(int port) {
  std::vector<Fd> sockets;
  sockets.push_back(GPUHERD_TRY(listen_on_loopback(AF_INET, port)).socket);
  Result<LoopbackListener> six = listen_on_loopback(AF_INET6, port);
  if (six) sockets.push_back(std::move(six->socket));
  if (!six && six.error().system_code == EADDRINUSE) return six.error();
  return sockets;
}

Status manage(std::span<char*> words) {
  const Launch launch = GPUHERD_TRY(launch_from(words));
  std::vector<Fd> sockets = GPUHERD_TRY(listen_on_localhost(launch.port));
  // What is left is the environment of the user's command, which the trials get.
  leave_shadow(shadow_of(words[0]).value_or(""));
  for (const char* name : {"GPUHERD_NNI_VERSION", "GPUHERD_NNI_EXP_ID"}) ::unsetenv(name);
  ::dup2(GPUHERD_TRY(open_file("/dev/null", O_RDONLY)).get(), STDIN_FILENO);

  Loop loop;
  Experiment experiment(loop, launch, GPUHERD_TRY(api::Client::open()));
  std::list<HttpServer> servers;
  Timer end(loop);
  std::optional<FdWatch> parent;
  const Loop::Callback leave = [&] {
    servers.clear();
    end.after(experiment.script_tuner() != nullptr ? farewell : 0s, [&] { loop.stop(); });
  };
  const Loop::Callback stop = [&] {
    experiment.stop();
    leave();
  };
  for (Fd& socket : sockets) {
    servers.emplace_back(loop, std::move(socket), rules,
                         [&](const HttpRequest& request, const Respond& respond) {
                           respond(serve(experiment, request, [&] { loop.post(leave); }));
                         });
  }
  loop.on_signal({SIGTERM, SIGINT}, stop);
  end.after(patience_for_config, [&] {
    if (!experiment.has_started()) leave();
  });
  // A parent-death signal would come when the thread that started us ends, as one in a notebook may.
  if (!is_detached(launch)) {
    parent.emplace(loop, GPUHERD_TRY(open_process(::getppid())), [&] {
      stop();
      parent.reset();
    });
  }
  loop.run();
  return {};
}

}  // namespace

int run_manager(int argc, char** argv) {
  name_process("gpuherd-nni");
  // It is in the background of the user's terminal, which may close.
  for (const int signal : {SIGPIPE, SIGHUP, SIGTTOU}) std::signal(signal, SIG_IGN);
  const Status outcome = manage(std::span(argv, static_cast<std::size_t>(argc)));
  if (!outcome) say(outcome.error().message);
  return outcome ? 0 : 1;
}

}  // namespace gpuherd::nni
