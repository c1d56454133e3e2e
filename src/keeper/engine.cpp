#include "keeper/engine.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "container/complaints.hpp"
#include "keeper/cap_library.hpp"
#include "keeper/environment.hpp"
#include "keeper/launch.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {
namespace {

using container::Engine;

constexpr std::size_t max_answer_bytes = std::size_t{1} << 20;
constexpr std::size_t max_script_bytes = 4096;
constexpr off_t end_of_output_bytes = 4096;

/// Where Podman itself looks for its helpers.
constexpr std::string_view podman_helpers =
    "/usr/local/libexec/podman:/usr/local/lib/podman:/usr/libexec/podman:/usr/lib/podman";

bool is_program(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path, unknown) && ::access(path.c_str(), X_OK) == 0;
}

/// Empty if there is none.
std::string find_program(std::string_view name, std::string_view search) {
  if (name.starts_with('/')) return is_program(std::string(name)) ? std::string(name) : "";
  for (const std::string_view folder : split(search, ':')) {
    std::string path = strfmt("{}/{}", folder, name);
    if (folder.starts_with('/') && is_program(path)) return path;
  }
  return "";
}

/// Distributions put Podman behind the name `docker`, with a link or a script.
bool is_podman(const std::string& program) {
  std::error_code unknown;
  if (program.ends_with("/podman") || std::filesystem::canonical(program, unknown).filename() == "podman")
    return true;
  const Result<std::string> script = read_file(program, max_script_bytes);
  return script && script->find("podman") != std::string::npos;
}

/// Its status. It is killed at the deadline, or once `stop` is readable.
int await_exit(pid_t child, Instant deadline, int stop) {
  const Result<Fd> process = open_process(child);
  std::array watched{pollfd{process ? process->get() : -1, POLLIN}, pollfd{stop, POLLIN}};
  while (watched[0].revents == 0 && watched[1].revents == 0 && steady_now() < deadline)
    poll_until(watched, deadline);
  if (watched[0].revents == 0) ::kill(-child, SIGKILL);
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

}  // namespace

Result<Engine> find_engine(std::string_view setting, const std::vector<std::string>& environment) {
  const std::string_view search = value_in(environment, "PATH");
  std::string program = find_program(setting.empty() ? "docker" : setting, search);
  if (program.empty() && setting.empty()) program = find_program("podman", search);
  if (program.empty() && setting.empty())
    return failure("--image needs Docker or Podman, and neither is on PATH; install one");
  if (program.empty())
    return failure("{} is not installed; install it, or change the setting container_engine",
                   printable(setting));
  if (!is_podman(program)) return Engine{Engine::Kind::docker, program};
  return Engine{Engine::Kind::podman, program,
                find_program("catatonit", strfmt("{}:{}", podman_helpers, search))};
}

bool is_installed(std::string_view program, const std::vector<std::string>& environment) {
  return !find_program(program, value_in(environment, "PATH")).empty();
}

Result<std::string> ask_engine(const Engine& engine, const Order& job,
                               const std::vector<std::string>& arguments, Duration patience, int stop) {
  Order question{.command = {engine.program}, .environment = job.environment, .folder = "/"};
  question.command.insert(question.command.end(), arguments.begin(), arguments.end());
  question.container = std::make_shared<const container::Spec>();  // So that it is launched as an engine is.
  remove_cap(question.environment);

  const Fd no_input = GPUHERD_TRY(open_file("/dev/null", O_RDONLY));
  const Fd output(::memfd_create("answer", MFD_CLOEXEC));
  const Fd errors(::memfd_create("errors", MFD_CLOEXEC));
  if (!output || !errors) return os_failure("cannot run {}", engine.program);
  const auto launched = launch(question, {{no_input.get(), output.get(), errors.get()}}, std::nullopt);
  if (const auto* why = std::get_if<NotStarted>(&launched)) return failure("{}", why->message);
  if (const auto* why = std::get_if<Aborted>(&launched)) return failure("{}", why->message);

  const int status = await_exit(std::get<pid_t>(launched), steady_now() + patience, stop);
  if (!WIFEXITED(status)) return failure("it did not answer");
  if (WEXITSTATUS(status) != 0)
    return failure("{}", container::engine_complaint(end_of_output(errors.get())));
  ::lseek(output.get(), 0, SEEK_SET);
  return std::string(trim(GPUHERD_TRY(read_all(output.get(), max_answer_bytes))));
}

std::string end_of_output(int file) {
  struct stat status{};
  if (::fstat(file, &status) != 0) return "";
  std::string text(static_cast<std::size_t>(std::min(status.st_size, end_of_output_bytes)), '\0');
  const ssize_t got = ::pread(file, text.data(), text.size(), status.st_size - std::ssize(text));
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return text;
}

}  // namespace gpuherd::keeper
