#pragma once

#include <memory>

#include "keeper/spool.hpp"
#include "simulation/training.hpp"

namespace gpuherd::simulation {

/// What really became of one order, whatever the daemon thinks.
struct Run {
  keeper::Order order;
  std::vector<keeper::Grant> grants;

  std::unique_ptr<Training> processes;  ///< Set while any is left. They outlive a keeper that is killed.
  int keepers = 0;
  std::optional<Instant> began_at;  ///< When its command was run.
  std::optional<double> last_loss;  ///< These two are as its record was told.
  std::optional<keeper::Exited> exit;
  bool warned = false;
  bool stopped = false;
  bool stopped_on_full_disk = false;  ///< So the daemon could not store why.
  bool harmed = false;                ///< Its keeper was killed, or the machine went down under it.
  bool record_torn = false;           ///< A power cut took the end of its record,
  bool start_forgotten = false;       ///< or even the line that says that it began.

  [[nodiscard]] bool is_active() const { return processes || keepers > 0; }
};

/// Stands in for one keeper process: it takes the same order, and writes the same record under the same lock.
/// To destroy it is to kill it.
class Keeper {
 public:
  /// It calls `on_begin` as it runs the command, and `on_end` last of all.
  Keeper(Run& run, int pid, Fd record, Fd lease, bool clean_up_only, Action on_begin, Action on_end);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { --run_.keepers; }

  [[nodiscard]] Run& run() const { return run_; }

  void stop(keeper::StopCause cause);
  void give_notice();
  void set_suspended(bool suspended);
  void hear_daemon_die();

 private:
  [[nodiscard]] bool is_at_work() const { return began_ && !run_.exit && !run_.stopped; }
  void begin();
  void work();
  void step();
  void exit(const Training::End& end);
  void clean_up();
  void close(keeper::Clean clean);
  void append(const keeper::Entry& entry) const;
  void ring() const;

  Run& run_;
  int pid_;
  keeper::Spool spool_;
  Fd record_;
  Fd lease_;
  Action on_begin_;
  Action on_end_;
  bool began_ = false;
  bool suspended_ = false;
  Alarm next_;
  Alarm deadline_;
};

}  // namespace gpuherd::simulation
