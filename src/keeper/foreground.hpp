#pragma once

#include <memory>
#include <string>

#include "base/result.hpp"
#include "base/time.hpp"

namespace gpuherd::keeper {

/// The byte that the daemon sends on connecting to a client's socket (SOCK_SEQPACKET). It then only
/// holds that connection, the tether, and closes it when the job has ended.
constexpr char tether_greeting = 'D';

/// The client's side of `gpuherd run`: lends this process's standard streams and terminal to the keeper
/// of each attempt, and forwards signals to it. For a single-threaded program.
class Foreground {
 public:
  /// Creates the folder and a socket in it, which the destructor removes. Until then SIGINT, SIGTERM,
  /// SIGHUP and SIGQUIT are held back for `wait`, unless this process was started with them ignored.
  static Result<Foreground> listen(const std::string& clients_folder);

  Foreground(Foreground&&) noexcept;
  Foreground& operator=(Foreground&&) noexcept;
  ~Foreground();

  /// For `Order::client`.
  [[nodiscard]] const std::string& socket_path() const;

  enum class Event {
    timed_out,
    tether_closed,  ///< The job has ended, or the daemon has died.
    attempt_ended,  ///< Its keeper is gone, its output delivered, and the terminal restored.
    interrupted,    ///< One of the four signals came while no attempt ran.
  };

  /// Waits for the next event. If a keeper connects, serves that attempt to its end, and meanwhile
  /// heeds neither the timeout nor the tether.
  Event wait(Duration timeout);

  /// The signal behind the last `interrupted`.
  [[nodiscard]] int interrupting_signal() const;
  /// Whether one of the four signals, or its key, was passed on to an attempt.
  [[nodiscard]] bool asked_to_leave() const;

 private:
  struct State;
  explicit Foreground(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace gpuherd::keeper
