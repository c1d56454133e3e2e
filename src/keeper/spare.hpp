#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/socket.hpp"
#include "keeper/order.hpp"

// Forking a keeper and ending it cost more than all else that an empty job needs. So a keeper whose job is
// over stays for a moment as a spare: it offers the daemon its inbox, and may get the next order there.
//
// The daemon signals a keeper only while that holds the job's record, and from the thread that sends
// orders. So any signal for the last job arrives before the next order, and the spare drops it.

namespace gpuherd::keeper {

/// Whether a keeper is as good as new after `order`. Spares take only such orders, too.
bool leaves_keeper_fresh(const Order& order);

/// The daemon's side. Sends an encoded order to a spare that has made an offer on `offers`, if there is one.
/// Never blocks.
bool pass_to_spare(const Fd& offers, std::string_view order, std::span<const int> fds);

/// A keeper's side.
class Spare {
 public:
  explicit Spare(Fd offers) : offers_(std::move(offers)) {}

  /// Makes an offer and waits for an order. With nothing, no order can reach this process any more, and it
  /// should exit. The caller holds no record, and blocks every signal.
  std::optional<Message> await_order();

 private:
  bool offer();

  Fd offers_;
  std::optional<std::pair<Fd, Fd>> inbox_;  ///< Our end, and the one that we offer.
};

}  // namespace gpuherd::keeper
