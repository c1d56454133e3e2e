#include "keeper/suspension.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>

#include "base/kernel.hpp"
#include "base/process.hpp"

// A request's value is 0 to go on. To suspend it is one more than its sender's start time, which tells
// the sender from a later process with its pid.

namespace gpuherd::keeper {
namespace {

/// A fork that was under way when its caller got SIGSTOP still completes, and for a large process that
/// takes long. So one listing with nothing new proves little, and the looks go on, ever more rarely.
constexpr Duration max_look_interval = 10s;

std::uint64_t token_of(const Process& process) { return static_cast<std::uint64_t>(process.start_ticks) + 1; }

}  // namespace

int suspension_signal() { return SIGRTMIN; }

bool send_suspension_request(const Fd& keeper, bool suspended) {
  const std::optional<Process> self = read_process(::getpid());
  if (!self) return false;
  siginfo_t request{};
  request.si_signo = suspension_signal();
  request.si_code = SI_QUEUE;
  request.si_pid = self->pid;
  request.si_uid = ::getuid();
  request.si_value = std::bit_cast<sigval>(suspended ? token_of(*self) : 0);
  return ::syscall(system_call::pidfd_send_signal, keeper.get(), request.si_signo, &request, 0) == 0;
}

std::optional<Fd> suspender_of(pid_t sender, std::uint64_t value) {
  if (value == 0) return std::nullopt;
  Result<Fd> handle = open_process(sender);
  const std::optional<Process> process = read_process(sender);
  if (!handle || !process || process->ended || token_of(*process) != value) return std::nullopt;
  return *std::move(handle);
}

Suspension::~Suspension() {
  // Parents stop first and go on last, so that a shell with job control does not see its child stopped.
  std::for_each(stopped_.rbegin(), stopped_.rend(), [](const Process& it) { send_signals(it, {SIGCONT}); });
}

Instant Suspension::press(Instant now) {
  if (now < next_look_) return next_look_;
  visit_new(census_, seen_, [&](const Process& process) {
    if (process.stopped) return;
    send_signals(process, {SIGSTOP});
    stopped_.push_back(process);
  });
  next_look_ = now + interval_;
  interval_ = std::min(3 * interval_, max_look_interval);
  return next_look_;
}

}  // namespace gpuherd::keeper
