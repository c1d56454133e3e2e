#pragma once

#include "simulation/cards.hpp"
#include "simulation/disk.hpp"
#include "simulation/host.hpp"
#include "simulation/keepers.hpp"
#include "simulation/users.hpp"

namespace gpuherd::simulation {

/// One seed's run: a storm of work and mishaps on a new machine, then a calm in which all work must end.
/// A broken promise ends the program.
class Simulation {
 public:
  Simulation(const Setup& setup, Tally& tally);

  /// Returns a number that two runs share only if they went alike.
  std::uint64_t run();

 private:
  void step();
  void start_daemon();
  void finish_work();

  Stage stage_;
  Host host_;
  Disk disk_;
  Cards cards_;
  Keepers keepers_;
  Colleague colleague_;
  Promises promises_{daemon_, colleague_};
  Daemon daemon_{promises_};
  Client client_{daemon_, promises_};
  Users users_{daemon_, client_, promises_};
  Alarm restart_;
};

}  // namespace gpuherd::simulation
