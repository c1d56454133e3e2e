#pragma once

#include <optional>

#include "base/loop.hpp"
#include "ledger/party.hpp"

namespace gpuherd::ledger {

/// Tells a party that waits when another has changed the ledger, so that a freed card does not stand idle
/// until the next reading. It is only a hint: where inotify is not to be had, it stays silent.
class Lookout {
 public:
  Lookout(Loop& loop, const Party& party, Loop::Callback on_change);

  /// Calls back once at first too, for what happened just before. Starting again is harmless.
  void start();
  void stop();

 private:
  void read_events();
  void call_soon();

  Loop& loop_;
  const Party& party_;
  Loop::Callback on_change_;
  std::optional<FdWatch> events_;
  int watched_ = -1;
  Timer call_;
  Instant last_call_;
};

}  // namespace gpuherd::ledger
