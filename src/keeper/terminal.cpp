#include "keeper/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "base/files.hpp"

namespace gpuherd::keeper {
namespace {

/// All that a terminal's input queue holds.
constexpr std::size_t max_key_bytes = 4096;

/// Opened anew, the descriptor is ours to make non-blocking.
constexpr int own_flags = O_RDWR | O_NOCTTY | O_NONBLOCK;

Result<Fd> open_terminal() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::isatty(stream) == 0) continue;
    // After `su` the device belongs to another account, and only /dev/tty leads to it.
    if (::tcgetsid(stream) == ::getsid(0)) break;
    return open_file(strfmt("/proc/self/fd/{}", stream), own_flags);
  }
  return open_file("/dev/tty", own_flags);
}

std::optional<unsigned> device_of(int terminal) {
  unsigned device = 0;
  if (::ioctl(terminal, TIOCGDEV, &device) != 0) return std::nullopt;
  return device;
}

}  // namespace

std::optional<Terminal> Terminal::open() {
  Result<Fd> terminal = open_terminal();
  if (!terminal) return std::nullopt;
  Result<Fd> master = open_file("/dev/ptmx", own_flags);
  if (!master || ::unlockpt(master->get()) != 0) return std::nullopt;
  return Terminal(*std::move(terminal), *std::move(master));
}

Terminal::Terminal(Fd terminal, Fd master) : terminal_(std::move(terminal)), master_(std::move(master)) {}

bool Terminal::is_on(int stream) const {
  return ::isatty(stream) != 0 && device_of(stream) == device_of(fd());
}

bool Terminal::in_foreground() const {
  const pid_t group = ::tcgetpgrp(fd());
  return group < 0 || group == ::getpgrp();
}

void Terminal::copy_modes(bool in_pipeline) const {
  termios modes{};
  if (!in_foreground() || ::tcgetattr(fd(), &modes) != 0) return;
  if (!in_pipeline || (modes.c_lflag & ICANON) != 0) ::tcsetattr(master(), TCSANOW, &modes);
}

void Terminal::copy_size() const {
  winsize size{};
  if (::ioctl(fd(), TIOCGWINSZ, &size) == 0) ::ioctl(master(), TIOCSWINSZ, &size);
}

std::optional<ModeChange> Terminal::take_keys(bool in_pipeline) {
  ModeChange change;
  if (::tcgetattr(fd(), &change.before) != 0) {
    hung_up_ = true;
    return std::nullopt;
  }
  take_typed_lines(change.before);
  change.after = change.before;
  ::cfmakeraw(&change.after);
  change.after.c_cflag = change.before.c_cflag;
  if (in_pipeline) change.after.c_oflag = change.before.c_oflag;
  ::tcsetattr(fd(), TCSANOW, &change.after);
  return change_ = change;
}

/// A Ctrl-D that was typed ahead would turn into a NUL when the modes change.
void Terminal::take_typed_lines(const termios& modes) {
  if ((modes.c_lflag & ICANON) == 0) return;
  std::array<char, max_key_bytes> line;
  for (ssize_t got = 0;
       keys_.size() < max_key_bytes && (got = ::read(fd(), line.data(), line.size())) >= 0;) {
    keys_.append(line.data(), static_cast<std::size_t>(got));
    if (got == 0 || !keys_.ends_with('\n')) keys_ += static_cast<char>(modes.c_cc[VEOF]);
  }
}

void Terminal::release_keys() {
  if (change_ && in_foreground()) undo(*change_, fd());
  change_.reset();
}

pollfd Terminal::interest() const {
  if (!keys_.empty()) return {master(), POLLOUT};
  return {has_keys() && !hung_up_ ? fd() : -1, POLLIN};
}

int Terminal::pump_keys() {
  int signal = 0;
  if (keys_.empty()) {
    std::array<char, max_key_bytes> buffer;
    const ssize_t got = ::read(fd(), buffer.data(), buffer.size());
    if (got > 0) {
      keys_.assign(buffer.data(), static_cast<std::size_t>(got));
      signal = signal_among(keys_);
    } else if (got == 0 || errno != EAGAIN) {
      hung_up_ = in_foreground();  // A read from the background fails in the same way.
      release_keys();
    }
  }
  const ssize_t written = ::write(master(), keys_.data(), keys_.size());
  if (written >= 0) keys_.erase(0, static_cast<std::size_t>(written));
  if (written < 0 && errno != EAGAIN) keys_.clear();
  return signal;
}

int Terminal::signal_among(const std::string& keys) const {
  termios modes{};
  if (::tcgetattr(master(), &modes) != 0 || (modes.c_lflag & ISIG) == 0) return 0;
  for (const auto& [slot, signal] : {std::pair(VINTR, SIGINT), {VQUIT, SIGQUIT}, {VSUSP, SIGTSTP}}) {
    const cc_t key = modes.c_cc[slot];
    if (key != _POSIX_VDISABLE && keys.find(static_cast<char>(key)) != std::string::npos) return signal;
  }
  return 0;
}

void Terminal::signal_group(int signal) const {
  if (::tcgetpgrp(fd()) == ::getpgrp()) ::kill(0, signal);
}

}  // namespace gpuherd::keeper
