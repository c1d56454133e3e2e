#include "keeper/foreground.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/socket.hpp"
#include "keeper/held_signals.hpp"
#include "keeper/notice.hpp"
#include "keeper/stand_in.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {

struct Foreground::State {
  const sigset_t interrupts = heeded({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  const HeldSignals held{interrupts};
  Fd signals;
  int interrupting_signal = 0;
  bool asked_to_leave = false;

  std::string path;
  Fd listener;
  /// Tethers, and connections that have yet to say what they are.
  std::vector<Fd> callers;

  ~State() {
    if (listener) ::unlink(path.c_str());
  }

  void accept() {
    Fd caller(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (caller && peer_is_owner(caller.get())) callers.push_back(std::move(caller));
  }

  std::optional<Event> hear(std::size_t index) {
    const Result<Message> greeting = receive_message(callers[index].get(), 1);
    const char role = greeting && !greeting->data.empty() ? greeting->data.front() : '\0';
    if (role == tether_greeting) return std::nullopt;

    Fd caller = std::move(callers[index]);
    callers.erase(callers.begin() + static_cast<std::ptrdiff_t>(index));
    if (role != keeper_greeting) return Event::tether_closed;
    asked_to_leave |= stand_in(std::move(caller));
    return Event::attempt_ended;
  }

  std::optional<Event> attend(Instant deadline) {
    std::vector<pollfd> watched{{signals.get(), POLLIN}, {listener.get(), POLLIN}};
    const std::size_t first_caller = watched.size();
    for (const Fd& caller : callers) watched.push_back({caller.get(), POLLIN});
    poll_until(watched, deadline);

    if (const std::optional<int> signal = take_signal(signals)) {
      interrupting_signal = *signal;
      return Event::interrupted;
    }
    if (watched[1].revents != 0) {
      accept();
      return std::nullopt;
    }
    for (std::size_t at = first_caller; at < watched.size(); ++at) {
      if (watched[at].revents != 0) return hear(at - first_caller);
    }
    return steady_now() >= deadline ? std::optional(Event::timed_out) : std::nullopt;
  }
};

Result<Foreground> Foreground::listen(const std::string& clients_folder) {
  GPUHERD_TRY(make_folders(clients_folder));
  auto state = std::make_unique<State>();
  state->signals = GPUHERD_TRY(open_signals(state->interrupts));
  state->path = strfmt("{}/{:016x}", clients_folder, random_bits());
  state->listener = GPUHERD_TRY(listen_at(state->path, SOCK_SEQPACKET | SOCK_NONBLOCK));
  return Foreground(std::move(state));
}

Foreground::Foreground(std::unique_ptr<State> state) : state_(std::move(state)) {}
Foreground::Foreground(Foreground&&) noexcept = default;
Foreground& Foreground::operator=(Foreground&&) noexcept = default;
Foreground::~Foreground() = default;

const std::string& Foreground::socket_path() const { return state_->path; }

Foreground::Event Foreground::wait(Duration timeout) {
  const Instant deadline = steady_now() + std::min(timeout, max_duration);
  for (;;) {
    if (const std::optional<Event> event = state_->attend(deadline)) return *event;
  }
}

int Foreground::interrupting_signal() const { return state_->interrupting_signal; }

bool Foreground::asked_to_leave() const { return state_->asked_to_leave; }

}  // namespace gpuherd::keeper
