#include "api/connection.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/mark.hpp"
#include "base/process.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"

namespace gpuherd::api {
namespace {

constexpr Duration patience_inside_job = 3s;
constexpr std::size_t max_greeting_bytes = std::size_t{1} << 20;

bool none_running(const Result<Fd>& connection) {
  return !connection && connection.error().system_code == ECONNREFUSED;
}

Error killed_at_start() { return {Error::Kind::failed, "the daemon ended as it started", ECONNRESET}; }

Result<Fd> await_daemon(const Home& home) {
  const Instant deadline = steady_now() + patience_inside_job;
  while (steady_now() < deadline) {
    std::this_thread::sleep_for(50ms);
    if (Result<Fd> connection = connect_to_daemon(home); !none_running(connection)) return connection;
  }
  return failure(
      "no daemon is running, and one started from inside a job would end with that job; "
      "run `gpuherd daemon start` outside it");
}

Result<Fd> take_start_lock(const Home& home) {
  GPUHERD_TRY(make_folders(home.state));
  const std::string path = home.state + "/start.lock";
  Fd lock = GPUHERD_TRY(open_file(path, O_RDWR | O_CREAT));
  if (TEMP_FAILURE_RETRY(::flock(lock.get(), LOCK_EX)) != 0) return os_failure("cannot lock {}", path);
  return lock;
}

/// Returns once the daemon listens. It greets with "ok", or with an exit status and a sentence.
Status start_daemon() {
  Pipe channel = GPUHERD_TRY(make_pipe());
  const Fd nowhere = GPUHERD_TRY(open_file("/dev/null", O_WRONLY));
  const pid_t parent = GPUHERD_TRY(spawn_role("daemon", channel.write.get(), nowhere.get()));
  channel.write.reset();
  TEMP_FAILURE_RETRY(::waitpid(parent, nullptr, 0));

  const std::string greeting = GPUHERD_TRY(read_all(channel.read.get(), max_greeting_bytes));
  if (trim(greeting) == "ok") return {};
  if (greeting.empty()) return killed_at_start();
  const std::string_view sentence = trim(std::string_view(greeting).substr(1));
  return Error{greeting[0] == '2' ? Error::Kind::bad_input : Error::Kind::failed, std::string(sentence)};
}

}  // namespace

Result<Fd> connect_to_daemon(const Home& home) {
  Result<Fd> connection = connect_to(home.socket(), SOCK_STREAM);
  if (none_running(connection) || (!connection && connection.error().system_code == ENOENT)) {
    return Error{Error::Kind::failed, "no daemon is running", ECONNREFUSED};
  }
  if (!connection) {
    return failure("{}; mend that, or set GPUHERD_HOME to a folder of your own", connection.error().message);
  }
  if (!peer_is_owner(connection->get())) {
    return failure("another account listens at {}; set GPUHERD_HOME to a folder of your own", home.socket());
  }
  return connection;
}

Result<Fd> connect_or_start(const Home& home) {
  if (Result<Fd> connection = connect_to_daemon(home); !none_running(connection)) return connection;
  if (mark_of(0)) return await_daemon(home);

  const Result<Fd> lock = take_start_lock(home);
  if (!lock) return unwritable_state(home, lock.error());
  if (Result<Fd> connection = connect_to_daemon(home); !none_running(connection)) return connection;
  GPUHERD_TRY(start_daemon());
  if (Result<Fd> connection = connect_to_daemon(home); !none_running(connection)) return connection;
  return killed_at_start();
}

Status replace_daemon(const Home& home, const std::function<Status()>& stop) {
  if (mark_of(0)) return failure("a daemon started from inside a job would end with that job");
  const Result<Fd> lock = take_start_lock(home);
  if (!lock) return unwritable_state(home, lock.error());
  GPUHERD_TRY(stop());
  return start_daemon();
}

Error unwritable_state(const Home& home, const Error& cause) {
  const bool full = cause.system_code == ENOSPC || cause.system_code == EDQUOT;
  return failure("the state folder {} cannot be written ({}); {}, or set GPUHERD_HOME to another folder",
                 home.state, cause.message, full ? "free some space on its disk" : "make it writable");
}

}  // namespace gpuherd::api
