#pragma once

#include "simulation/colleague.hpp"
#include "simulation/daemon.hpp"

namespace gpuherd::simulation {

/// All that goes wrong on the machine, for as long as this exists. Each trouble also passes by itself.
class Mishaps {
 public:
  Mishaps(Daemon& daemon, Colleague& colleague);
  ~Mishaps();

 private:
  void keep_striking();
  void strike();
  void start_stranger();
  void fail_card();
  void reboot(bool power_cut);

  Daemon& daemon_;
  Colleague& colleague_;
  Duration longest_peace_;
  Alarm next_;
};

}  // namespace gpuherd::simulation
