#include "keeper/stand_in.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "keeper/held_signals.hpp"
#include "keeper/notice.hpp"
#include "keeper/terminal.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {
namespace {

using Kind = Notice::Kind;

/// A shell's `fg` sends no signal to a command that is already running.
constexpr Duration foreground_check_interval = 100ms;

/// A standard stream that the caller closed may since have been reused for a file of our own.
bool is_inherited(int stream) { return ::fcntl(stream, F_GETFD) == 0; }

bool is_pipe(int stream) {
  struct stat status{};
  return is_inherited(stream) && ::fstat(stream, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool same_file(int one, int other) {
  struct stat a{};
  struct stat b{};
  return ::fstat(one, &a) == 0 && ::fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

class StandIn {
 public:
  StandIn(Fd keeper, Fd signals) : keeper_(std::move(keeper)), signals_(std::move(signals)) {}

  bool run() {
    lend_streams();
    while (keeper_) attend();
    if (terminal_) terminal_->release_keys();
    if (output_error_ != 0) {
      (void)write_all(STDERR_FILENO,
                      system_failure("gpuherd: cannot write the job's output", output_error_).message + '\n');
    }
    return asked_to_leave_;
  }

 private:
  [[nodiscard]] bool on_terminal(int stream) const {
    return terminal_ && is_inherited(stream) && terminal_->is_on(stream);
  }

  void lend_streams() {
    const Result<Fd> nothing = open_file("/dev/null", O_RDWR);
    std::vector<int> fds;
    Notice notice{.kind = Kind::streams, .routes = {Route::direct, Route::pipe, Route::pipe}};
    for (const Lent stream : {lent_input, lent_output, lent_errors}) {
      fds.push_back(is_inherited(stream) || !nothing ? int{stream} : nothing->get());
      if (on_terminal(stream)) notice.routes[stream] = Route::pty;
    }
    if (notice.routes[lent_output] == Route::pipe && same_file(fds[lent_output], fds[lent_errors])) {
      notice.routes[lent_errors] = Route::as_output;
    }
    if (terminal_) {
      fds.insert(fds.end(), {terminal_->fd(), terminal_->master()});
      terminal_->copy_modes(in_pipeline_);
      terminal_->copy_size();
      wants_keys_ = on_terminal(STDIN_FILENO) && !in_pipeline_;
      notice.value = wants_keys_ ? 1 : 0;
      // Before the job can show a prompt, or the answer would be echoed twice.
      claim_keys();
    }
    send_notice(keeper_, notice, fds);
  }

  /// Takes the keys if they are wanted and may be had. Returns when to try again.
  Instant claim_keys() {
    if (!wants_keys_ || terminal_->has_keys() || terminal_->hung_up()) return Instant::max();
    if (!terminal_->in_foreground()) return steady_now() + foreground_check_interval;
    terminal_->copy_size();
    if (const auto change = terminal_->take_keys(in_pipeline_)) {
      send_notice(keeper_, {.kind = Kind::modes, .modes = *change});
    }
    return Instant::max();
  }

  void attend() {
    const Instant deadline = claim_keys();
    std::array watched{pollfd{keeper_.get(), POLLIN}, pollfd{signals_.get(), POLLIN},
                       terminal_ ? terminal_->interest() : pollfd{-1}};
    poll_until(watched, deadline);
    if (watched[0].revents != 0) {
      const std::optional<ReceivedNotice> notice = receive_notice(keeper_);
      notice ? on_notice(*notice) : keeper_.reset();
    } else if (watched[1].revents != 0) {
      if (const std::optional<int> signal = take_signal(signals_)) on_signal(*signal);
    } else if (watched[2].revents != 0) {
      on_signal_key(terminal_->pump_keys());
    }
  }

  void on_notice(const Notice& notice) {
    if (notice.kind == Kind::stopped) {
      suspend(notice.value);
      send_notice(keeper_, {Kind::resumed});
    } else if (notice.kind == Kind::wants_keys) {
      wants_keys_ = terminal_.has_value();
    } else if (notice.kind == Kind::job_over) {
      job_over_ = true;
      wants_keys_ = false;
      if (terminal_) terminal_->release_keys();
    } else if (notice.kind == Kind::output_failed) {
      output_error_ = notice.value;
    }
  }

  void on_signal(int signal) {
    asked_to_leave_ |= asks_to_leave(signal);
    if (signal == SIGTSTP && job_over_) return suspend(SIGTSTP);
    if (terminal_ && signal == SIGWINCH) {
      terminal_->copy_size();
      if (wants_keys_) return;  // The job is in its pty's foreground, where the kernel tells it.
    }
    // After a SIGSTOP, which we cannot see coming, the shell will have changed the terminal.
    if (terminal_ && signal == SIGCONT) terminal_->release_keys();
    send_notice(keeper_, {Kind::signal, signal});
  }

  /// The job gets its signal from the pty. A script that runs us must get it too, or Ctrl-C would not end
  /// its loop. For Ctrl-Z that waits until the job has stopped, and the terminal is fit for the shell.
  void on_signal_key(int signal) {
    if (signal == 0) return;
    asked_to_leave_ |= asks_to_leave(signal);
    suspend_key_typed_ = signal == SIGTSTP;
    if (!suspend_key_typed_) signal_others(signal);
  }

  void signal_others(int signal) {
    terminal_->signal_group(signal);
    discard(signal);
  }

  /// Returns when this process is continued.
  void suspend(int signal) {
    if (terminal_) terminal_->release_keys();
    if (std::exchange(suspend_key_typed_, false)) terminal_->signal_group(signal);
    // It is blocked, so it merges with the one just sent to the group and stops us once.
    ::kill(::getpid(), signal);
    const sigset_t stop = signal_set({signal});
    ::sigprocmask(SIG_UNBLOCK, &stop, nullptr);
    ::sigprocmask(SIG_BLOCK, &stop, nullptr);
    discard(SIGCONT);
    if (terminal_) terminal_->copy_size();
    claim_keys();
  }

  static void discard(int signal) {
    const sigset_t set = signal_set({signal});
    const timespec no_wait{};
    ::sigtimedwait(&set, nullptr, &no_wait);
  }

  Fd keeper_;
  Fd signals_;
  std::optional<Terminal> terminal_ = Terminal::open();
  const bool in_pipeline_ = is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO);
  bool wants_keys_ = false;
  bool suspend_key_typed_ = false;
  bool asked_to_leave_ = false;
  bool job_over_ = false;
  int output_error_ = 0;
};

}  // namespace

bool stand_in(Fd keeper) {
  const sigset_t forwarded =
      heeded({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH});
  const HeldSignals held(forwarded);
  const HeldSignals held_for_terminal(signal_set({SIGTTIN, SIGTTOU}));
  Result<Fd> signals = open_signals(forwarded);
  return signals && StandIn(std::move(keeper), *std::move(signals)).run();
}

}  // namespace gpuherd::keeper
