#include "base/loop.hpp"

#include <optional>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/clock.hpp"

namespace gpuherd {

namespace asio = boost::asio;
using boost::system::error_code;

struct Loop::State {
  asio::io_context context{1};
  std::optional<asio::signal_set> signals;
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  state_->context.restart();
  state_->context.run();
}

void Loop::stop() { state_->context.stop(); }

void Loop::post(Callback callback) { asio::post(state_->context, std::move(callback)); }

void Loop::on_signal(std::initializer_list<int> signals, Callback callback) {
  asio::signal_set& set = state_->signals.emplace(state_->context);
  for (const int signal : signals) set.add(signal);
  set.async_wait([callback = std::move(callback)](error_code error, int) {
    if (!error) callback();
  });
}

asio::io_context& Loop::context() { return state_->context; }

struct Timer::State {
  asio::steady_timer timer;
  Loop::Callback callback;
  // Asio cannot withdraw a call that is already due, so each carries the round that it belongs to.
  std::uint64_t round = 0;
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(State{asio::steady_timer(loop.context())})) {}
Timer::~Timer() { cancel(); }

void Timer::at(Instant deadline, Loop::Callback callback) {
  state_->callback = std::move(callback);
  state_->timer.expires_at(deadline);
  state_->timer.async_wait([state = state_, round = ++state_->round](error_code) {
    if (round == state->round) std::exchange(state->callback, nullptr)();
  });
}

void Timer::after(Duration delay, Loop::Callback callback) { at(steady_now() + delay, std::move(callback)); }

void Timer::cancel() {
  ++state_->round;
  state_->callback = nullptr;
  state_->timer.cancel();
}

bool Timer::pending() const { return state_->callback != nullptr; }

struct FdWatch::State : std::enable_shared_from_this<State> {
  State(Loop& loop, Fd fd, Loop::Callback callback)
      : descriptor(loop.context(), fd.release()), on_readable(std::move(callback)) {}

  void wait() {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read, [self = shared_from_this()](error_code) {
      if (self->descriptor.is_open()) self->on_readable();
      if (self->descriptor.is_open()) self->wait();
    });
  }

  asio::posix::stream_descriptor descriptor;
  Loop::Callback on_readable;
};

FdWatch::FdWatch(Loop& loop, Fd fd, Loop::Callback on_readable)
    : state_(std::make_shared<State>(loop, std::move(fd), std::move(on_readable))) {
  state_->descriptor.non_blocking(true);
  state_->wait();
}

FdWatch::~FdWatch() {
  error_code ignored;
  state_->descriptor.close(ignored);
}

int FdWatch::fd() const { return state_->descriptor.native_handle(); }

}  // namespace gpuherd
