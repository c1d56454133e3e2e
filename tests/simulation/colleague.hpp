#pragma once

#include "ledger/party.hpp"
#include "simulation/stage.hpp"

namespace gpuherd::simulation {

/// Another account's gpuherd, which takes cards through the real ledger.
class Colleague {
 public:
  Colleague();

  /// Reads the ledger and, a moment later, tries to lease a card that had room.
  void want_a_card();
  void leave();
  /// Null if it has no lease on that card.
  [[nodiscard]] const ledger::Share* share_of(int card) const;

 private:
  struct Tenancy {
    ledger::Lease lease;
    int pid = 0;
    Alarm end;
  };

  void take(int card, const ledger::Share& share);
  void give_up(int card);

  ledger::Party party_;
  Alarm decision_;
  std::map<int, Tenancy> tenancies_;
};

}  // namespace gpuherd::simulation
