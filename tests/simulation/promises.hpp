#pragma once

#include <set>

#include "base/json_fwd.hpp"
#include "simulation/colleague.hpp"
#include "simulation/daemon.hpp"
#include "simulation/keeper.hpp"

namespace gpuherd::simulation {

/// Those of docs/architecture.md, in its order.
enum class Promise {
  nothing_lost = 1,
  jobs_outlive,
  no_process_left,
  no_overbooking,
  no_fallback,
  reasons,
  privacy
};

/// Reports the seed, the promise and the last events, and ends the program.
[[noreturn]] void broken(Promise promise, const std::string& evidence);

/// It is in the environment of every job.
constexpr std::string_view secret = "hunter2";

/// What the daemon has agreed to by accepting a request.
struct Undertaking {
  std::string what;
  std::function<bool(const core::Scheduler&)> holds;
};

/// Holds what the daemon says and does against what has really happened.
class Promises : public daemon::Observer {
 public:
  Promises(const Daemon& daemon, const Colleague& colleague) : daemon_(daemon), colleague_(colleague) {}

  void check_after_event();
  void check_after_restart();
  void check_order(const Run& run) const;
  void check_beginning(const Run& run);
  void check_clean_up(const Run& run) const;
  void check_reply(std::string_view text) const;
  void check_views(const Json& reply) const;

  // What users have asked and been told.
  /// Each submission has a name of its own. A sweep counts as one.
  void submitting(const std::string& name, int jobs) { submissions_[name].most = jobs; }
  void accepted(const std::string& name, daemon::Target id) { unaudited_.emplace(id, name); }
  void retrying(core::JobId job) { --successes_[job]; }
  /// It must hold after every event, until `release`.
  void undertake(const std::string& subject, Undertaking undertaking);
  void release(const std::string& subject) { undertakings_.erase(subject); }

  void admitted(const core::event::Admitted& work, bool at_start) override;
  void saved(const core::Job& job) override;
  void saved(const core::Sweep& sweep) override;

 private:
  struct Submission {
    int most = 0;
    std::set<daemon::Target> ids;
  };

  [[nodiscard]] const core::Scheduler& scheduler() const { return daemon_.engine().scheduler(); }
  void audit_store(std::map<daemon::Target, std::string> accepted);
  void check_once(const std::string& name, daemon::Target id);
  void check_runs_are_followed(Promise promise) const;
  void check_waits();
  void check_card(const Run& run, const keeper::Grant& grant) const;
  void check_end(const core::Job& job, const Run& run) const;

  const Daemon& daemon_;
  const Colleague& colleague_;
  std::map<std::string, Submission> submissions_;
  std::map<daemon::Target, std::string> unaudited_;  ///< Accepted, and not yet found in a new daemon's store.
  std::set<core::JobId> unfinished_;
  std::map<std::string, Undertaking> undertakings_;
  std::map<keeper::AttemptKey, const Run*> begun_;
  std::map<core::JobId, int> successes_;  ///< Less the times that it was asked to run again.
  std::set<keeper::AttemptKey> judged_;
  std::map<core::JobId, Instant> starting_since_;
};

}  // namespace gpuherd::simulation
