#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "base/fd.hpp"
#include "base/time.hpp"

namespace boost::asio {
class io_context;
}

namespace gpuherd {

/// A single-threaded event loop. It wraps Asio, whose headers are too slow to include everywhere.
class Loop {
 public:
  using Callback = std::function<void()>;

  Loop();
  ~Loop();

  /// Runs callbacks until `stop`.
  void run();
  void stop();

  /// Runs `callback` on the loop, after those already posted. Any thread may call this.
  void post(Callback callback);

  /// Runs `callback` when the first of `signals` arrives.
  void on_signal(std::initializer_list<int> signals, Callback callback);

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Calls back once at a deadline. Setting it again, or destroying it, withdraws the earlier call.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  void at(Instant deadline, Loop::Callback callback);
  void after(Duration delay, Loop::Callback callback);
  void cancel();
  [[nodiscard]] bool pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Owns a descriptor, makes it non-blocking, and calls back for as long as it is readable or
/// closed at the other end. The callback may destroy the watch.
class FdWatch {
 public:
  FdWatch(Loop& loop, Fd fd, Loop::Callback on_readable);
  ~FdWatch();
  FdWatch(const FdWatch&) = delete;
  FdWatch& operator=(const FdWatch&) = delete;

  [[nodiscard]] int fd() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gpuherd
