#pragma once

#include <map>
#include <optional>
#include <string>

#include "slurm/replies.hpp"

namespace gpuherd::slurm {

/// One `sbatch` job of ours.
struct Allocation {
  enum class Phase {
    submitting,
    unsure,  ///< The reply to its submission was lost.
    pending,
    running,
    unexplained,  ///< It has left `squeue` with no end state.
    ended,
  };
  enum class Cancel { no, if_pending, outright };

  std::string mailbox;
  Phase phase = Phase::submitting;
  Instant since;
  Instant listed;  ///< When the last `squeue` that showed it began.
  JobNumber number = 0;
  std::string reason;
  core::SlurmEnd end;

  bool fresh = false;        ///< This daemon submitted it, and so knows all that it has done.
  bool left_output = false;  ///< Slurm has opened its output, which proves a submission that is `unsure`.
  bool worked = false;       ///< It has taken an order.
  bool departed = false;     ///< It has said that it is exiting.
  bool completing = false;   ///< Slurm is ending it, which can take minutes on a node that hangs.
  Cancel cancel = Cancel::no;
  bool cancel_sent = false;

  [[nodiscard]] bool left_queue() const { return phase >= Phase::unexplained; }
  /// Whether Slurm has told this daemon that the number is ours.
  [[nodiscard]] bool vouched_for() const { return fresh || listed != Instant{}; }
  void enter(Phase next, Instant now) {
    if (std::exchange(phase, next) != next) since = now;
  }
};

/// A delay that doubles.
class Backoff {
 public:
  constexpr Backoff(Duration least, Duration most) : least_(least), most_(most), next_(least) {}

  Duration take() { return std::exchange(next_, std::min(next_ * 2, most_)); }
  void reset() { next_ = least_; }

 private:
  Duration least_;
  Duration most_;
  Duration next_;
};

/// The least time from the end of one `squeue` to the next.
constexpr Duration poll_interval = 5s;
constexpr Duration longest_poll_interval = 1min;
/// A busy controller may get to a submission after `sbatch` has given up. One that is later still is found
/// by its token too, and cancelled if its work has gone to another.
constexpr Duration lost_reply_patience = 5s;

/// Our allocations on one cluster, as its controller last told of them, and when to ask again.
///
/// Each has a token, `PREFIX.MAILBOX.UNIQUE`, which is its comment in Slurm. Only the token makes a job ours:
/// numbers come round again when a controller loses its state.
class Roster {
 public:
  using Allocations = std::map<std::string, Allocation>;  ///< By token, so a mailbox's are together.

  explicit Roster(std::string prefix) : prefix_(std::move(prefix)) {}

  [[nodiscard]] std::string token_for(std::string_view mailbox, std::uint64_t unique) const;
  /// Nothing if the token is not this home's.
  [[nodiscard]] std::optional<std::string> mailbox_of(std::string_view token) const;

  Allocations& all() { return all_; }
  [[nodiscard]] const Allocations& all() const { return all_; }
  std::vector<Allocation*> of(std::string_view mailbox);

  /// Notes that `sbatch` is running, for this daemon or an earlier one.
  void submitting(const std::string& token, Instant now);
  void submitted(const std::string& token, const Submission& answer, Instant now);
  /// The one with this number. A node can tell of it before the controller does.
  Allocation& numbered(const std::string& mailbox, JobNumber number, Instant now);

  /// Something waits for the controller's word, so the next `squeue` is as soon as is polite.
  void hurry();
  /// Whether to call it now. If so, `listed` must follow.
  bool begin_listing(Instant now);
  void listed(const Reply& reply, Instant now);
  /// The words of the last `squeue`, if it failed.
  [[nodiscard]] const std::optional<std::string>& trouble() const { return trouble_; }

  /// What to ask `sacct` now, if anything. If so, `accounted` must follow.
  std::vector<JobNumber> begin_accounting(Instant now);
  void accounted(const Reply& reply, Instant now);

  /// Takes the tokens of those that have been dropped.
  std::vector<std::string> take_dropped() { return std::exchange(dropped_, {}); }
  Allocations::iterator drop(Allocations::iterator allocation);

 private:
  bool take_line(const Line& line, Instant now);
  bool miss_the_unlisted(Instant now);

  std::string prefix_;
  Allocations all_;
  std::vector<std::string> dropped_;

  std::optional<Instant> listing_;  ///< When the call in progress began.
  std::optional<Instant> last_listed_;
  Duration pause_ = poll_interval;
  Backoff quiet_{poll_interval, longest_poll_interval};
  Backoff failures_{poll_interval, longest_poll_interval / 2};
  std::optional<std::string> trouble_;

  bool accounting_ = false;
  bool has_accounts_ = true;
  bool accounts_due_ = false;
};

}  // namespace gpuherd::slurm
