#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/fd.hpp"
#include "keeper/order.hpp"

namespace gpuherd::keeper {

/// The main function of `gpuherd --role=spawner`: forks a keeper for each order that comes on
/// `role_channel`, until that closes. The keepers live on.
int run_spawner();

/// Sends SIGTERM to `keeper`, but only if that process holds the record at `record_path`, and says
/// whether it did. Asking again is harmless.
bool ask_to_stop(pid_t keeper, const std::string& record_path);

/// Likewise sends SIGUSR1, on which `keeper` warns its job as its order says, and then stops it.
bool ask_to_give_notice(pid_t keeper, const std::string& record_path);

/// Likewise asks `keeper` to suspend its job for as long as the caller lives, or to let it go on.
bool ask_to_suspend(pid_t keeper, const std::string& record_path, bool suspended);

/// The daemon's side of the spawner.
class Spawner {
 public:
  /// Starts a child that calls `run_spawner` with the given channel as its `role_channel`.
  using Launch = std::function<Result<pid_t>(int channel)>;

  explicit Spawner(std::string state_folder);
  /// For a program that has no `--role=spawner`.
  Spawner(std::string state_folder, Launch launch);
  /// Waits until the spawner has forked a keeper for every order sent, and has exited.
  ~Spawner();
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;

  /// Hands an order to a spare or else to the spawner, with a copy of its locked record, which the caller
  /// should then close. Starts the spawner on first use, and again if it has died. Never blocks: a full
  /// channel is an error with the code EAGAIN. If the receiver dies with the order unread, the record comes
  /// unlocked with no Started. The keeper holds a copy of `lease`, if there is one, until the job has ended.
  Status send(const Order& order, const Fd& locked_record, const Fd* lease = nullptr);

 private:
  Status start();
  void reap();

  std::string state_folder_;
  Launch launch_;
  Fd channel_;
  Fd offers_;  ///< From spares.
  pid_t pid_ = 0;
};

}  // namespace gpuherd::keeper
