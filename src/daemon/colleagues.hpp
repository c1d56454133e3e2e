#pragma once

#include "core/scheduler.hpp"
#include "ledger/account_names.hpp"
#include "ledger/lookout.hpp"

namespace gpuherd::daemon {

/// The daemon's dealings with the other parties of the ledger: it adds what they hold and wait for to each
/// reading, and tells them what we wait for.
class Colleagues {
 public:
  /// `on_change` is called while we wait for cards, when a new reading may show that one has come free.
  Colleagues(Loop& loop, std::string folder, const std::string& state, Loop::Callback on_change);

  ledger::Party& party() { return party_; }

  void begin_reading();
  void complete(core::Reading& reading);

  /// Brings our claim up to date.
  void speak_for(const core::Scheduler& scheduler);

 private:
  void keep_renewing();

  ledger::Party party_;
  ledger::Lookout lookout_;
  ledger::AccountNames names_;
  Timer renewal_;
  ledger::Survey at_beginning_;
  bool has_cards_ = false;
};

}  // namespace gpuherd::daemon
