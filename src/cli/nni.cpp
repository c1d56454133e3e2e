#include <unistd.h>

#include "base/json.hpp"
#include "base/spawn.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "nni/shadow.hpp"
#include "nni/stopped_export.hpp"

namespace gpuherd::cli {
namespace {

// A shell's.
constexpr int exit_cannot_run = 126;
constexpr int exit_not_found = 127;

/// Becoming the command passes on the terminal, the signals and the exit status.
int become(const std::vector<std::string>& command) {
  const std::vector<char*> arguments = c_strings(command);
  ::execvp(arguments[0], arguments.data());
  const Error error = os_failure("cannot run {}", command[0]);
  say(error.message);
  return error.system_code == ENOENT ? exit_not_found : exit_cannot_run;
}

Result<int> stand_in(const Arguments& arguments) {
  const std::vector<std::string>& command = arguments.operands;
  if (arguments.has("path") && !command.empty()) return bad_input("--path takes no command");
  if (!arguments.has("path") && command.empty())
    return bad_input(
        "there is no command to run; put one last, as in `-- nnictl create --config config.yml`");
  if (GPUHERD_TRY(nni::export_if_stopped(command))) return exit_done;

  const std::string shadow = GPUHERD_TRY(nni::make_shadow(GPUHERD_TRY(find_home())));
  if (command.empty())
    return done(arguments.json() ? print_json({{"path", os_string_json(shadow)}}) : print(shadow + '\n'));
  nni::enter_shadow(shadow);
  return become(command);
}

}  // namespace

Command nni_command() {
  return {.name = "nni",
          .usage = "[--] CMD... | --path",
          .summary = "Run nnictl or an NNI script, with gpuherd as NNI's manager",
          .examples = {"gpuherd nni -- nnictl create --config config.yml", "gpuherd nni -- python search.py"},
          .operands = Operands::command,
          .flags = {{"path", "", "Print the folder that has the same effect first on PYTHONPATH"}},
          .run = stand_in,
          .passes_status = true};
}

}  // namespace gpuherd::cli
