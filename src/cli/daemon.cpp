#include <poll.h>
#include <unistd.h>

#include <array>

#include "api/client.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/notify_check.hpp"
#include "cli/offers.hpp"
#include "cli/operands.hpp"
#include "cli/wording.hpp"

namespace gpuherd::cli {
namespace {

using Start = api::Client::Start;

constexpr std::array<std::string_view, 3> actions{"start", "stop", "status"};
constexpr Duration max_exit_time = 60s;

Status report(Start start, bool json) {
  const Json daemon = GPUHERD_TRY(GPUHERD_TRY(api::Client::open(start)).get("/v1/daemon"));
  if (json) return print_json(daemon);
  if (const std::string trouble = text_at(daemon, "storage_error"); !trouble.empty()) say(trouble);
  if (const std::string trouble = notify_trouble(daemon); !trouble.empty()) say("notify: " + trouble);
  return print(strfmt("The daemon is running: pid {}, version {}, state in {}\n",
                      daemon.at("pid").get<pid_t>(), text_at(daemon, "version"),
                      printable(text_at(daemon, "state_folder"))));
}

Status await_exit(pid_t pid) {
  const Result<Fd> process = open_process(pid);
  if (!process) return process.error().system_code == ESRCH ? Status() : process.error();
  pollfd watched{process->get(), POLLIN};
  if (TEMP_FAILURE_RETRY(::poll(&watched, 1, static_cast<int>(max_exit_time / 1ms))) > 0) return {};
  return failure("the daemon (pid {}) is still there after {}; killing it does its jobs no harm", pid,
                 duration_text(max_exit_time));
}

Status stop(bool json) {
  const Result<Json> daemon = GPUHERD_TRY(api::Client::open(Start::never)).remove("/v1/daemon");
  if (!daemon && daemon.error().system_code != ECONNREFUSED) return daemon.error();
  if (!daemon) return json ? print_json(nullptr) : print("No daemon is running.\n");
  GPUHERD_TRY(await_exit(daemon->at("pid").get<pid_t>()));
  return json ? print_json(*daemon) : print("The daemon has stopped. Jobs that were running go on.\n");
}

Result<int> daemon(const Arguments& arguments) {
  const std::string& action = arguments.operands[0];
  if (action == "restart" || action == "reload") {
    return bad_input(
        "there is no {}; run `gpuherd daemon stop`, then `gpuherd daemon start`. Running jobs go on", action);
  }
  GPUHERD_TRY(check_choice("something that `gpuherd daemon` does", action, actions));
  if (action == "stop") return done(stop(arguments.json()));
  return done(report(action == "start" ? Start::when_needed : Start::never, arguments.json()));
}

}  // namespace

Command daemon_command() {
  return {.name = "daemon",
          .usage = "start|stop|status",
          .summary = "Start, stop or look for the daemon (rarely needed)",
          .examples = {"gpuherd daemon status",
                       "gpuherd daemon stop    # jobs go on; the next command starts a new one"},
          .operands = Operands::one,
          .offer = offer_words<actions>,
          .run = daemon};
}

}  // namespace gpuherd::cli
