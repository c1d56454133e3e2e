#pragma once

#include <sys/types.h>

#include <optional>

#include "base/fd.hpp"
#include "base/time.hpp"
#include "keeper/client_link.hpp"
#include "keeper/ending.hpp"
#include "keeper/harvest.hpp"
#include "keeper/launch.hpp"
#include "keeper/order.hpp"
#include "keeper/recorder.hpp"

namespace gpuherd::keeper {

/// What a keeper opens before it records Started.
struct Equipment {
  Fd log;
  Fd no_input;
  Fd signals;  ///< SIGCHLD and SIGTERM.
  std::optional<ClientLink> client;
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
  void reap();
  void on_main_changed(int status);
  void stop(StopCause cause);

  const Order& order_;
  Recorder& recorder_;
  Equipment equipment_;
  std::optional<ClientLink>& client_ = equipment_.client;
  Harvest harvest_;

  pid_t main_ = 0;  ///< From its start until it is reaped, which is as long as the pid is ours to use.
  bool has_children_ = false;
  Instant time_limit_ = Instant::max();
  Instant leftovers_due_ = Instant::max();
  std::optional<StopCause> stop_cause_;  ///< Set even if it came too late to stop anything.
  std::optional<Ending> ending_;
  Clean clean_;
};

}  // namespace gpuherd::keeper
