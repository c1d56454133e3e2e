#include "keeper/spare.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/clock.hpp"
#include "base/process.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {
namespace {

/// Enough for the daemon to read the cards, or to draw and store a trial.
constexpr Duration spare_patience = 200ms;

/// A larger order goes to the spawner.
constexpr std::size_t max_spare_order_bytes = std::size_t{32} << 10;

/// A probe that hangs in the driver can outlast an attempt that was stopped before it began.
bool has_child_left() { return ::waitpid(-1, nullptr, WNOHANG | __WALL) >= 0; }

void drop_pending_signals() {
  sigset_t all;
  ::sigfillset(&all);
  constexpr timespec at_once{};
  while (::sigtimedwait(&all, nullptr, &at_once) > 0) continue;
}

}  // namespace

bool leaves_keeper_fresh(const Order& order) {
  // Metric files can take megabytes to read, and the kernel starts a job's peak of memory at its keeper's.
  return order.client.empty() && !order.container && !order.fence && !order.clean_up_only &&
         order.metric_files.empty();
}

bool pass_to_spare(const Fd& offers, std::string_view order, std::span<const int> fds) {
  if (order.size() > max_spare_order_bytes) return false;
  for (;;) {
    const Result<Message> offer = receive_message(offers.get(), 1);
    if (!offer || offer->fds.empty()) return false;
    // This fails if the spare has given up since.
    if (send_message(offer->fds.front().get(), order, fds)) return true;
  }
}

bool Spare::offer() {
  if (!offers_ || has_child_left()) return false;
  if (!inbox_) {
    const Fd records_place(::dup(offers_.get()));  // The lowest free descriptor is for the next record.
    Result<std::pair<Fd, Fd>> ends = socket_pair(SOCK_SEQPACKET | SOCK_NONBLOCK);
    if (!ends) return false;
    inbox_ = *std::move(ends);
  }
  name_process("gpuherd-spare");
  return static_cast<bool>(send_message(offers_.get(), "+", std::array{inbox_->second.get()}));
}

std::optional<Message> Spare::await_order() {
  if (!offer()) return std::nullopt;
  const int inbox = inbox_->first.get();
  // `offers_` hangs up when the daemon has gone.
  std::array watched{pollfd{inbox, POLLIN}, pollfd{offers_.get(), 0}};
  poll_until(watched, steady_now() + spare_patience);
  if (watched[0].revents == 0) {
    // An order is then either here already or refused.
    ::shutdown(inbox, SHUT_RD);
    offers_.reset();
  }
  Result<Message> order = receive_message(inbox, max_spare_order_bytes);
  if (!order || order->fds.empty()) return std::nullopt;
  drop_pending_signals();
  return *std::move(order);
}

}  // namespace gpuherd::keeper
