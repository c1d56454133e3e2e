#pragma once

#include "simulation/client.hpp"

namespace gpuherd::simulation {

/// The workload: people who submit jobs and sweeps, change their minds, and look at the results.
class Users {
 public:
  Users(const Daemon& daemon, Client& client, Promises& promises);

  /// The job is starting or ending, which is the worst moment to change it or its sweep. Now and then they
  /// do.
  void tempt(core::JobId job);

  /// From now on they only release what they have paused, drained or narrowed.
  void wind_down() { winding_down_ = true; }

 private:
  [[nodiscard]] const core::Scheduler& scheduler() const { return daemon_.engine().scheduler(); }
  void keep_acting();
  void remember(const core::Job& job);
  void act();
  void submit(bool sweep);
  void change_job(core::JobId id);
  void change_sweep(core::SweepId id);
  void change_space(core::SweepId id);
  void change_queue();
  void drain_card();
  void look();
  void release_all();
  std::optional<core::JobId> any_job();

  const Daemon& daemon_;
  Client& client_;
  Promises& promises_;
  Alarm next_;
  bool winding_down_ = false;
  int submissions_ = 0;
  /// The jobs that they have seen. Requests about a trial count as about its sweep.
  std::map<core::JobId, std::string> subjects_;
  std::vector<core::SweepId> sweeps_;
};

}  // namespace gpuherd::simulation
