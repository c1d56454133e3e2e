#pragma once

#include <deque>

#include "simulation/keeper.hpp"

namespace gpuherd::simulation {

/// The machine's keepers, and all that they have run. keepers.cpp also stands in for keeper/spawner.cpp.
class Keepers : public Sole<Keepers> {
 public:
  /// Told when the daemon hands over an order, when its command is about to run, and when its keeper is done.
  std::function<void(const Run&)> on_order;
  std::function<void(const Run&)> on_begin;
  std::function<void(const Run&)> on_end;
  /// Told when the daemon takes a keeper for dead.
  std::function<void(const Run&)> on_clean_up;

  void spawn(const keeper::Order& order, const Fd& record, const Fd* lease);
  Keeper* find(int pid);

  /// The runs that have a keeper or a process.
  const std::vector<Run*>& active();
  /// The latest with that key, or null.
  [[nodiscard]] const Run* run(keeper::AttemptKey key) const;

  void kill_one();
  void hear_daemon_die();
  /// Ends every process. With `power_cut`, records may lose what was written lately.
  void reboot(bool power_cut);

 private:
  Run& new_run(const keeper::Order& order);

  std::deque<Run> runs_;
  std::map<keeper::AttemptKey, Run*> latest_;
  std::vector<Run*> active_;
  std::map<int, Keeper> keepers_;
};

}  // namespace gpuherd::simulation
