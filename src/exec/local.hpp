#pragma once

#include <map>
#include <set>

#include "base/loop.hpp"
#include "exec/cap_files.hpp"
#include "exec/executor.hpp"
#include "exec/history.hpp"
#include "keeper/spawner.hpp"

namespace gpuherd::ledger {
class Party;
}

namespace gpuherd::exec {

/// Runs attempts on this machine, each under a keeper, and follows them through their records alone.
/// So one that it started and one that it adopted are the same to it.
class LocalExecutor final : public Executor {
 public:
  /// With a `party`, each attempt on a card holds a lease in its ledger.
  LocalExecutor(Loop& loop, const std::string& state_folder, Duration kill_grace, Sink sink,
                ledger::Party* party = nullptr, std::string container_engine = {});

  Status adopt(std::vector<core::Job>& unfinished) override;
  void carry_out(const core::Effect& effect) override;
  [[nodiscard]] std::optional<core::JobId> job_wearing(Mark mark) const override;

  /// Starts the job's latest attempt. If that is refused, the attempt ends as `NeverRan`.
  void start(const core::effect::Start& start);

  /// For each of these the last request wins, however soon after the start it comes.
  void limit(const core::effect::Limit& limit);
  void suspend(const core::effect::Suspend& suspend);

  /// Ends an attempt and all its processes. Asking again is harmless.
  void stop(core::JobId job, int attempt);
  /// The same, after its `--warn-signal` and the time that goes with it, whatever becomes of this daemon.
  void give_notice(core::JobId job, int attempt);

  /// The attempt's end is on disk, so a later daemon need not find it.
  void retire(core::JobId job, int attempt);

 private:
  struct Followed {
    keeper::Placed placed;
    keeper::Order clean_up;  ///< What finishes the record if its keeper dies.
    keeper::RecordReader reader;
    History history;
    core::Lost silence = core::Lost::keeper_killed;
    // Requests that have not yet reached the keeper.
    bool stop_wanted = false;
    bool notice_wanted = false;
    std::optional<bool> suspension_wanted;
  };

  Status launch(const core::effect::Start& start, Mark mark);
  [[nodiscard]] bool needs_lease(const core::Job& job) const;
  Status adopt_one(core::Job& job, keeper::AttemptKey key);
  void follow(const core::Job& job, keeper::Placed placed);
  void look(keeper::AttemptKey key);
  void pass_on_requests(keeper::AttemptKey key, Followed& attempt);
  void look_at_all();
  void look_again_in(Duration delay);
  Status catch_up(keeper::AttemptKey key, Followed& attempt);
  void check_keeper(keeper::AttemptKey key, Followed& attempt);
  void replace_record(keeper::AttemptKey key, Followed& attempt);
  void end(keeper::AttemptKey key, Followed& attempt);

  Loop& loop_;
  keeper::Spool spool_;
  CapFiles cap_files_{spool_};
  Duration kill_grace_;
  Sink sink_;
  std::string container_engine_;
  ledger::Party* party_;
  keeper::Spawner spawner_;
  std::optional<FdWatch> bell_;
  Timer poll_;
  Instant poll_at_;
  std::map<keeper::AttemptKey, Followed> followed_;
  std::set<keeper::AttemptKey> with_reports_;  ///< Ended and not retired, with a record worth keeping.
};

}  // namespace gpuherd::exec
