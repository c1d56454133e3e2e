#pragma once

#include <sys/types.h>

#include <optional>

#include "base/fd.hpp"
#include "base/time.hpp"
#include "keeper/client_link.hpp"
#include "keeper/container.hpp"
#include "keeper/ending.hpp"
#include "keeper/harvest.hpp"
#include "keeper/launch.hpp"
#include "keeper/meter.hpp"
#include "keeper/order.hpp"
#include "keeper/recorder.hpp"
#include "keeper/suspension.hpp"

namespace gpuherd::keeper {

/// What a keeper opens before it records Started.
struct Equipment {
  Fd log;
  Fd no_input;
  Fd signals;  ///< SIGCHLD, SIGTERM, SIGUSR1 and the suspension signal.
  std::optional<ClientLink> client;
  std::optional<Fence> fence;
  std::optional<Container> container;
};

/// Takes an attempt from Started to Clean.
class Supervisor {
 public:
  Supervisor(const Order& order, const Spool& spool, Recorder& recorder, Equipment equipment);

  /// Returns when the record is closed and a client has had all its output.
  void run();

 private:
  std::optional<JobStreams> await_streams();
  void start(const JobStreams& streams);
  void watch_processes();
  void drain_output();
  void see_client_off();

  Instant keep_deadlines(Instant now);
  void attend(Instant deadline);
  void take_signals();
  void reap();
  void on_main_changed(int status);
  [[nodiscard]] Instant warning_due() const;
  bool warn(StopCause cause);
  void give_notice();
  void stop(StopCause cause);
  void suspend_for(Fd suspender);
  void resume();

  const Order& order_;
  Recorder& recorder_;
  Equipment equipment_;
  std::optional<ClientLink>& client_ = equipment_.client;
  std::optional<Container>& container_ = equipment_.container;
  Harvest harvest_;
  Census processes_ = list_descendants;
  Census signal_targets_ = list_descendants;

  pid_t main_ = 0;  ///< From its start until it is reaped, which is as long as the pid is ours to use.
  bool exited_in_good_order_ = false;
  bool has_children_ = false;
  Instant time_limit_ = Instant::max();
  bool warning_is_spent_ = false;
  std::optional<StopCause> warned_of_;  ///< Set if the warning reached anyone.
  bool has_notice_ = false;
  Instant leftovers_due_ = Instant::max();
  std::optional<StopCause> stop_cause_;  ///< Set even if it came too late to stop anything.
  std::optional<Ending> ending_;
  std::optional<Meter> meter_;  ///< From the job's start.
  bool foreign_sigkill_ = false;

  std::optional<Suspension> suspension_;
  Fd suspender_;  ///< The daemon that asked for it, with whose death it ends.
  Instant suspended_at_;

  Clean clean_;
};

}  // namespace gpuherd::keeper
