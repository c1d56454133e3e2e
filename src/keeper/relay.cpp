#include "keeper/relay.hpp"

#include <sys/time.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "keeper/tail.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {
namespace {

/// More than a pipe can hold. Only a process outside the job could still be writing.
constexpr std::size_t max_rest_bytes = std::size_t{4} << 20;

constexpr timeval max_write_wait{.tv_usec = 20'000};

/// A write that gives up after a moment. O_NONBLOCK would change the descriptor for the caller's shell
/// too, and `poll` promises room for only a few bytes.
ssize_t write_briefly(int fd, std::string_view bytes) {
  [[maybe_unused]] static const bool alarm_interrupts = [] {
    struct sigaction action{};
    action.sa_handler = [](int) {};
    ::sigaction(SIGALRM, &action, nullptr);
    const sigset_t alarm = signal_set({SIGALRM});
    return ::sigprocmask(SIG_UNBLOCK, &alarm, nullptr) == 0;
  }();
  // It repeats, in case the first alarm comes before the write has begun.
  const itimerval armed{max_write_wait, max_write_wait};
  const itimerval disarmed{};
  ::setitimer(ITIMER_REAL, &armed, nullptr);
  const ssize_t written = ::write(fd, bytes.data(), bytes.size());
  ::setitimer(ITIMER_REAL, &disarmed, nullptr);
  return written;
}

/// Whether a terminal puts a carriage return before each newline.
bool adds_returns(const Fd& terminal) {
  termios modes{};
  return ::tcgetattr(terminal.get(), &modes) == 0 && (modes.c_oflag & OPOST) != 0 &&
         (modes.c_oflag & ONLCR) != 0;
}

std::string without_added_returns(std::string_view bytes) {
  std::string plain;
  for (std::size_t at = 0; (at = bytes.find("\r\n")) != std::string_view::npos; bytes.remove_prefix(at + 1)) {
    plain += bytes.substr(0, at);
  }
  return plain += bytes;
}

}  // namespace

Relay::Relay(Fd source, Fd sink, int log)
    : source_(std::move(source)),
      sink_(std::move(sink)),
      log_(log),
      from_pty_(::isatty(source_.get()) != 0) {}

pollfd Relay::interest() const {
  return delivered() ? pollfd{source_.get(), POLLIN} : pollfd{sink_.get(), POLLOUT};
}

int Relay::pump() {
  if (delivered()) collect();
  return delivered() ? 0 : deliver();
}

void Relay::collect_rest() {
  while (source_ && undelivered_.size() < max_rest_bytes && collect() > 0) {
  }
  if (std::exchange(log_owes_return_, false)) log("\r");
  source_.reset();
}

void Relay::drop_sink() {
  sink_.reset();
  undelivered_.clear();
}

std::size_t Relay::collect() {
  // No more than is scanned in one turn, so that the scan keeps up with a flood.
  std::array<char, Tail::max_piece_bytes> buffer;
  const ssize_t got = ::read(source_.get(), buffer.data(), buffer.size());
  if (got <= 0) {
    if (got == 0 || (errno != EAGAIN && errno != EINTR)) source_.reset();
    return 0;
  }
  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(got));
  if (from_pty_) {
    accept_from_pty(bytes);
  } else {
    log(bytes);
    if (sink_) undelivered_ += bytes;
  }
  return bytes.size();
}

/// A full disk costs the log, but not the output that the caller is watching.
void Relay::log(std::string_view bytes) const { (void)write_all(log_, bytes); }

/// The log gets what the job wrote, not what the pty made of it; so does a terminal that adds its own.
void Relay::accept_from_pty(std::string_view bytes) {
  const bool added = adds_returns(source_);
  if (sink_) undelivered_ += added && adds_returns(sink_) ? without_added_returns(bytes) : std::string(bytes);

  std::string text = std::exchange(log_owes_return_, false) ? "\r" : "";
  text += bytes;
  // A read can end between the two.
  log_owes_return_ = added && text.ends_with('\r');
  if (log_owes_return_) text.pop_back();
  log(added ? without_added_returns(text) : text);
}

int Relay::deliver() {
  const ssize_t written = write_briefly(sink_.get(), undelivered_);
  const int code = written < 0 ? errno : 0;
  if (code == 0) undelivered_.erase(0, static_cast<std::size_t>(written));
  if (code == 0 || code == EINTR || code == EAGAIN) return 0;

  drop_sink();
  if (from_pty_) return 0;  // The terminal has hung up, and the client passes that on.
  // The job must learn of it as the bare command would: its next write raises SIGPIPE.
  collect();
  source_.reset();
  return code == EPIPE ? 0 : code;
}

}  // namespace gpuherd::keeper
