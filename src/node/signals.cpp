#include "node/signals.hpp"

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "base/process.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::node {
namespace {

/// How long one round of signals takes, and how long after its SIGCONT a busy node may send the SIGTERM.
constexpr Duration signal_round = 20ms;
constexpr Duration omen_lifetime = 2s;

}  // namespace

Result<Signals> Signals::open() {
  sigset_t all;
  ::sigfillset(&all);
  reset_signals();  // Jobs would inherit those that Slurm has left ignored.
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  return Signals(
      GPUHERD_TRY(keeper::open_signals(keeper::signal_set({SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP}))));
}

void Signals::wait(Instant deadline) {
  std::array watched{pollfd{pending_.get(), POLLIN}};
  keeper::poll_until(watched, deadline);
  while (const std::optional<int> signal = keeper::take_signal(pending_)) {
    if (signal == SIGCONT) doubtful_until_ = steady_now() + omen_lifetime;
    evicted_ |= signal != SIGCONT && signal != SIGCHLD;
  }
}

void Signals::settle() {
  doubtful_until_ = std::max(doubtful_until_, steady_now() + signal_round);
  do {
    wait(evicted_ ? steady_now() : doubtful_until_);
  } while (!evicted_ && steady_now() < doubtful_until_);
}

}  // namespace gpuherd::node
