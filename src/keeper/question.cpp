#include "keeper/question.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "container/spec.hpp"
#include "keeper/cap_library.hpp"
#include "keeper/launch.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {
namespace {

constexpr std::size_t max_answer_bytes = std::size_t{1} << 20;
constexpr off_t end_of_output_bytes = 4096;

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

Result<Answer> ask(std::vector<std::string> command, std::vector<std::string> environment, Duration patience,
                   int stop) {
  Order question{.command = std::move(command), .environment = std::move(environment), .folder = "/"};
  question.container = std::make_shared<const container::Spec>();  // So that it is launched as an engine is.
  remove_cap(question.environment);

  const Fd no_input = GPUHERD_TRY(open_file("/dev/null", O_RDONLY));
  const Fd output(::memfd_create("answer", MFD_CLOEXEC));
  const Fd errors(::memfd_create("errors", MFD_CLOEXEC));
  if (!output || !errors) return os_failure("cannot run {}", question.command.front());
  const auto launched = launch(question, {{no_input.get(), output.get(), errors.get()}}, std::nullopt);
  if (const auto* why = std::get_if<NotStarted>(&launched)) return failure("{}", why->message);
  if (const auto* why = std::get_if<Aborted>(&launched)) return failure("{}", why->message);

  const int status = await_exit(std::get<pid_t>(launched), steady_now() + patience, stop);
  if (!WIFEXITED(status)) return failure("it did not answer");
  if (WEXITSTATUS(status) != 0) return Answer{false, end_of_output(errors.get())};
  ::lseek(output.get(), 0, SEEK_SET);
  return Answer{true, std::string(trim(GPUHERD_TRY(read_all(output.get(), max_answer_bytes))))};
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
