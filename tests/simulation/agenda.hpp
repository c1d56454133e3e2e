#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/time.hpp"

namespace gpuherd::simulation {

using Action = std::function<void()>;

/// The clocks, and all that is yet to happen. Each entry is one event of the run.
class Agenda {
 public:
  /// Events of one instant keep the order in which they were entered.
  using Ticket = std::pair<Instant, std::uint64_t>;

  Ticket at(Instant instant, Action action);
  Ticket after(Duration delay, Action action) { return at(now_ + delay, std::move(action)); }
  void cancel(Ticket ticket) { entries_.erase(ticket); }
  void clear() { entries_.clear(); }

  /// Lets `busy` pass, or as long as it takes for the next event to be due, and carries that out.
  void advance(Duration busy);

  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] Time wall() const { return Time(500'000h) + now_.time_since_epoch() + wall_error_; }
  void set_wall_error(Duration error) { wall_error_ = error; }

 private:
  std::map<Ticket, Action> entries_;
  std::uint64_t entered_ = 0;
  Instant now_{1h};
  Duration wall_error_{};
};

/// At most one event on the agenda, which is withdrawn when its owner goes.
class Alarm {
 public:
  Alarm() = default;
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { cancel(); }

  void at(Instant instant, Action action);
  void after(Duration delay, Action action);
  void cancel();
  [[nodiscard]] bool pending() const { return ticket_.has_value(); }

 private:
  std::optional<Agenda::Ticket> ticket_;
};

}  // namespace gpuherd::simulation
