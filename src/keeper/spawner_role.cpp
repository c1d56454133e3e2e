#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/process.hpp"
#include "base/socket.hpp"
#include "keeper/bell.hpp"
#include "keeper/keeper.hpp"
#include "keeper/recorder.hpp"
#include "keeper/spawner.hpp"
#include "keeper/waiting.hpp"
#include "ledger/folder.hpp"

// The spawner itself. Every keeper is a copy of it, so it does not even read the orders.

namespace gpuherd::keeper {
namespace {

constexpr std::size_t max_message_bytes = PATH_MAX + 64;
/// Far more than the kernel lets a command and its environment be.
constexpr std::size_t max_order_bytes = std::size_t{256} << 20;

struct Attempt {
  AttemptKey key;
  Spool spool;
};

std::optional<Attempt> parse_attempt(const std::string& message) {
  const std::size_t space = message.find(' ');
  const std::optional<AttemptKey> key = parse_attempt_key(std::string_view(message).substr(0, space));
  if (!key) return std::nullopt;
  return Attempt{*key, Spool(message.substr(space + 1))};
}

Result<Order> unpack(const Fd& parcel) {
  ::lseek(parcel.get(), 0, SEEK_SET);
  return decode_order(GPUHERD_TRY(read_all(parcel.get(), max_order_bytes)));
}

/// Records that no keeper could be had. A record past its first line came for a clean-up, and is left as
/// it is, so that the daemon orders another.
void turn_down(const Attempt& attempt, Fd record, const Error& error) {
  RecordReader reader(attempt.spool.live_record(attempt.key));
  const Result<std::vector<std::string>> lines = reader.read_lines();
  if (!lines || lines->size() != 1) return;
  Recorder recorder(std::move(record), attempt.spool, attempt.key);
  recorder.close_torn_line();
  recorder.close_unstarted(Aborted{error.message});
}

[[noreturn]] void become_keeper(const Attempt& attempt, const std::vector<Fd>& passed) {
  constexpr int lease_descriptor = record_descriptor + 1;
  const bool has_lease = passed.size() > 2;
  const Result<Order> order = unpack(passed[1]);
  // This also closes the channel, which would otherwise hide the spawner's death from the daemon.
  static_assert(record_descriptor == role_channel);
  ::dup3(passed[0].get(), record_descriptor, O_CLOEXEC);
  if (has_lease) ::dup3(passed[2].get(), lease_descriptor, O_CLOEXEC);
  close_from(has_lease ? lease_descriptor + 1 : lease_descriptor);
  if (order) {
    run_keeper(*order, attempt.spool, Fd(record_descriptor));
  } else {
    turn_down(attempt, Fd(record_descriptor), order.error());
  }
  // The daemon has a copy too, and may be in no state to close it.
  if (has_lease) ledger::revoke(lease_descriptor);
  ::_exit(0);
}

class Nursery {
 public:
  void spawn(Message message) {
    const std::optional<Attempt> attempt = parse_attempt(message.data);
    if (!attempt || message.fds.size() < 2) return;
    const pid_t keeper = ::fork();
    if (keeper == 0) become_keeper(*attempt, message.fds);
    if (keeper < 0) return turn_down(*attempt, std::move(message.fds[0]), os_failure("cannot fork a keeper"));
    keepers_.emplace(keeper, *attempt);
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto keeper = keepers_.extract(pid);
      if (keeper && status != 0) ring(keeper.mapped().spool.bell(), keeper.mapped().key);
    }
  }

 private:
  std::map<pid_t, Attempt> keepers_;
};

}  // namespace

int run_spawner() {
  name_process("gpuherd-spawner");
  reset_signals();
  const sigset_t child_ended = signal_set({SIGCHLD});
  ::sigprocmask(SIG_BLOCK, &child_ended, nullptr);
  const Result<Fd> signals = open_signals(child_ended);
  if (!signals) return 1;

  Nursery nursery;
  for (;;) {
    std::array watched{pollfd{role_channel, POLLIN}, pollfd{signals->get(), POLLIN}};
    poll_until(watched, Instant::max());
    if (watched[0].revents != 0) {
      Result<Message> message = receive_message(role_channel, max_message_bytes);
      if (message && message->data.empty()) return 0;
      if (message) {
        nursery.spawn(*std::move(message));
      } else if (message.error().system_code != EMSGSIZE && message.error().system_code != EAGAIN) {
        return 1;
      }
    }
    if (watched[1].revents != 0 && take_signal(*signals)) nursery.reap();
  }
}

}  // namespace gpuherd::keeper
