#pragma once

#include <csignal>
#include <initializer_list>

#include "keeper/waiting.hpp"

namespace gpuherd::keeper {

/// Those of `signals` that this process does not ignore. Under `nohup`, a job must not get SIGHUP either.
inline sigset_t heeded(std::initializer_list<int> signals) {
  sigset_t set = signal_set(signals);
  for (const int signal : signals) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) ::sigdelset(&set, signal);
  }
  return set;
}

/// Blocks signals for as long as it lives.
class HeldSignals {
 public:
  explicit HeldSignals(const sigset_t& signals) { ::sigprocmask(SIG_BLOCK, &signals, &before_); }
  ~HeldSignals() { ::sigprocmask(SIG_SETMASK, &before_, nullptr); }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace gpuherd::keeper
