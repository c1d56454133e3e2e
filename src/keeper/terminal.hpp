#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "base/fd.hpp"
#include "keeper/notice.hpp"

namespace gpuherd::keeper {

/// The caller's terminal, and the pty that stands in for it on the job's side. The caller must keep
/// SIGTTIN and SIGTTOU blocked.
class Terminal {
 public:
  /// The terminal on a standard stream, else the controlling one. Nothing if there is none, or no pty.
  static std::optional<Terminal> open();

  [[nodiscard]] int fd() const { return terminal_.get(); }
  [[nodiscard]] int master() const { return master_.get(); }
  [[nodiscard]] bool is_on(int stream) const;

  /// Whether the shell has given the terminal to this process, or there is no job control to ask.
  [[nodiscard]] bool in_foreground() const;

  /// Gives the pty the terminal's modes, if they can be taken for the user's own. In the background
  /// they are those of the shell's line editor, and in a pipeline they may be a pager's.
  void copy_modes(bool in_pipeline) const;
  void copy_size() const;

  /// Makes the terminal pass each key on untouched. In a pipeline its output is left as it is, for the
  /// sake of the other commands.
  std::optional<ModeChange> take_keys(bool in_pipeline);
  void release_keys();
  [[nodiscard]] bool has_keys() const { return change_.has_value(); }

  /// What `pump_keys` waits for. The descriptor is -1 if that is nothing.
  [[nodiscard]] pollfd interest() const;
  /// Moves keys to the pty. Returns the signal that one of them raises there, or 0.
  int pump_keys();

  /// Signals this process's group, as the terminal would have done had it seen the key itself.
  void signal_group(int signal) const;

  [[nodiscard]] bool hung_up() const { return hung_up_; }

 private:
  Terminal(Fd terminal, Fd master);
  void take_typed_lines(const termios& modes);
  [[nodiscard]] int signal_among(const std::string& keys) const;

  Fd terminal_;
  Fd master_;
  std::optional<ModeChange> change_;
  std::string keys_;
  bool hung_up_ = false;
};

}  // namespace gpuherd::keeper
