#pragma once

#include <map>
#include <set>

#include "slurm/roster.hpp"
#include "slurm/steps.hpp"

namespace gpuherd::slurm {

/// How long a record may take to show on this machine after its allocation has ended in good order. NFS
/// caches what it knows of a folder for up to a minute.
constexpr Duration record_patience = 75s;
/// The same where Slurm has ended the allocation, and there may be no more to come.
constexpr Duration last_words_patience = 5s;
/// How long the answer to a cancel waits for the job to leave `squeue`. The cancelling goes on after that.
constexpr Duration recall_patience = 1min;
/// A pool fails its jobs after this many allocations in a row have ended without taking an order.
constexpr int max_barren_allocations = 3;

/// Matches the orders for one cluster to allocations, and decides every call to it. It is told what the
/// mailboxes and the commands have said, and `plan` is called at least once a second while it is not `idle`.
class Planner {
 public:
  /// `prefix` is the same for all daemons of one home, and for no other.
  Planner(std::string prefix, Duration kill_grace, std::uint64_t seed)
      : roster_(std::move(prefix)), kill_grace_(kill_grace), unique_(seed | std::uint64_t{1} << 62U) {}

  /// The job's order is in `mailbox`. A mailbox that is no pool has only one.
  void posted(core::JobId job, const std::string& mailbox, bool pool, std::optional<int> at_once);
  /// Whether an order put there now could be taken by an allocation that is being cancelled.
  [[nodiscard]] bool is_emptying(const std::string& mailbox);

  void taken(core::JobId job, JobNumber by, Instant now);
  /// Its attempt is over, and only Slurm can say why.
  void evicted(core::JobId job, Instant now);
  /// It waits for the same allocation to start again.
  void requeued(core::JobId job);
  /// Its node has been asked to stop it. If that does not listen, the allocation is cancelled.
  void stopping(core::JobId job, Instant now);
  /// No node will run it again.
  void finished(core::JobId job);
  /// The same at our own wish, so `step::Answer` follows once nothing is left in `squeue` on its account.
  void recalled(core::JobId job, Instant now);
  void forget(core::JobId job);
  void departed(JobNumber number);

  void on_sbatch(const std::string& token, const Reply& reply, Instant now);
  void on_scancel() { cancelling_ = false; }
  /// It takes the other replies, and the allocations of an earlier daemon.
  Roster& roster() { return roster_; }
  [[nodiscard]] const Roster& roster() const { return roster_; }

  Steps plan(Instant now);
  [[nodiscard]] bool idle() const { return mailboxes_.empty() && roster_.all().empty(); }

 private:
  struct Order {
    enum class Phase { posted, requeued, taken, evicted, recalled, over };

    std::string mailbox;
    Phase phase = Phase::posted;
    Instant since;
    JobNumber allocation = 0;
    std::optional<Instant> stopping;
    std::optional<step::Tell> told;

    [[nodiscard]] bool live() const { return phase < Phase::recalled; }
    [[nodiscard]] bool bound() const { return live() && phase != Phase::posted; }
  };

  struct Mailbox {
    bool pool = false;
    std::optional<int> at_once;
    std::set<core::JobId> orders;
    std::pair<Instant, std::uint64_t> turn;  ///< The least is submitted first.
    std::optional<Instant> surplus_since;
    bool accepted = false;
    std::string put_off;  ///< Slurm's words on the last submission, if that did not go through.
    std::optional<std::string> refusal;
    int barren = 0;
    step::Settle last_barren;
  };

  /// One mailbox during one `plan`.
  struct View {
    const std::string& name;
    Mailbox& mailbox;
    std::vector<Allocation*> allocations;
    std::set<JobNumber> busy;  ///< Those that a live order is bound to.
    int posted = 0;
    int live = 0;
    bool recalled = false;
  };

  Order* find(core::JobId job);
  View view_of(const std::string& name, Mailbox& mailbox, Instant now);
  void clear_away(Instant now);
  bool is_needed(const Allocation& allocation);
  void follow(core::JobId job, Order& order, const View& view, Instant now, Steps& steps);
  void follow_posted(core::JobId job, const View& view, Steps& steps);
  void follow_bound(core::JobId job, const Order& order, Instant now, Steps& steps);
  void tell(core::JobId job, Order& order, const View& view, Steps& steps);
  bool fit_allocations(const View& view, Instant now);
  void call_slurm(const std::string* next, Instant now, Steps& steps);
  [[nodiscard]] std::string token_of(const Allocation& allocation) const;

  Roster roster_;
  Duration kill_grace_;
  std::uint64_t unique_;  ///< Too large for a job's number, which stands in for it in some tokens.
  std::uint64_t arrivals_ = 0;
  std::map<core::JobId, Order> orders_;
  std::map<std::string, Mailbox> mailboxes_;

  std::optional<std::string> submitting_;
  Instant submit_after_;
  Backoff submissions_{2s, 1min};
  bool cancelling_ = false;
};

}  // namespace gpuherd::slurm
