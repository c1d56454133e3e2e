#include "simulation/agenda.hpp"

#include "simulation/stage.hpp"

namespace gpuherd::simulation {

Agenda::Ticket Agenda::at(Instant instant, Action action) {
  return entries_.emplace(Ticket{std::max(instant, now_), ++entered_}, std::move(action)).first->first;
}

void Agenda::advance(Duration busy) {
  GPUHERD_CHECK(!entries_.empty());
  const auto next = entries_.extract(entries_.begin());
  now_ = std::max(now_ + busy, next.key().first);
  next.mapped()();
}

void Alarm::at(Instant instant, Action action) {
  cancel();
  ticket_ = agenda().at(instant, [this, action = std::move(action)] {
    ticket_.reset();
    action();
  });
}

void Alarm::after(Duration delay, Action action) { at(agenda().now() + delay, std::move(action)); }

void Alarm::cancel() {
  if (ticket_) agenda().cancel(*std::exchange(ticket_, std::nullopt));
}

}  // namespace gpuherd::simulation
