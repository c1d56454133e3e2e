#include "keeper/ending.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace gpuherd::keeper {
namespace {

/// What survives SIGKILL is stuck in the kernel, usually in a driver, and may be for long.
constexpr Duration max_kill_interval = 2s;

}  // namespace

Ending::Ending(Census census, Duration grace) : census_(std::move(census)) {
  // Stopped processes cannot fork, so none slips in between the list and the SIGTERM.
  asked_ = signal_all(SIGSTOP);
  // Children go first: one that is orphaned while stopped may get SIGHUP from the kernel.
  std::for_each(asked_.rbegin(), asked_.rend(),
                [](const Process& it) { send_signals(it, {SIGTERM, SIGCONT}); });
  next_kill_ = steady_now() + grace;
}

Instant Ending::press(Instant now) {
  if (now >= next_kill_) {
    signal_all(SIGKILL);
    has_killed_ = true;
    next_kill_ = now + kill_interval_;
    kill_interval_ = std::min(2 * kill_interval_, max_kill_interval);
  }
  return next_kill_;
}

std::vector<Process> Ending::signal_all(int signal) const {
  std::vector<Process> signalled;
  Sightings seen;
  visit_new(census_, seen, [&](const Process& process) {
    send_signals(process, {signal});
    signalled.push_back(process);
  });
  return signalled;
}

void note_leftovers(const std::vector<Process>& processes, Clean& clean) {
  clean.leftovers = static_cast<int>(processes.size());
  if (!processes.empty()) clean.leftover_name = printable(processes.front().name);
}

}  // namespace gpuherd::keeper
