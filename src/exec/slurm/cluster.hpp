#pragma once

#include <map>
#include <memory>

#include "core/job.hpp"
#include "exec/mailbox.hpp"
#include "exec/slurm/call.hpp"
#include "exec/slurm/receipts.hpp"
#include "slurm/planner.hpp"

namespace gpuherd::exec {

/// One Slurm, as one `squeue` and one SLURM_CONF reach it. It has a planner, and carries out those of its
/// steps that are about commands, allocations and mailboxes.
class Cluster {
 public:
  /// What all clusters of a home share.
  struct Premises {
    Loop& loop;
    Mailboxes& mailboxes;
    Receipts receipts;
    std::string token_prefix;
    std::string binary;
    Terms terms;
    Loop::Callback on_reply;
  };

  /// Equal for submitters who reach the same cluster.
  static std::string key_of(const core::Context& submitter);

  explicit Cluster(const Premises& premises);

  /// Opens the mailbox for a job that has its hand-over.
  Status open(const std::string& mailbox, const core::Job& job);
  [[nodiscard]] bool has(const std::string& mailbox) const { return asks_.contains(mailbox); }
  /// Follows an earlier daemon's allocation, if its mailbox is here.
  bool adopt(const std::string& token);
  /// Reads the receipts of those, unless their `sbatch` still runs.
  void await_earlier_submissions();

  slurm::Planner& planner() { return planner_; }
  /// Plans, and returns the steps that are about jobs. Slurm's output has been added to each end.
  slurm::Steps advance();

 private:
  /// What a mailbox's allocations are submitted with.
  struct Ask {
    slurm::Shape shape;
    std::shared_ptr<const core::Context> submitter;
    bool pool = false;
    std::string last_output;  ///< Of a pool's allocation that is gone.
  };

  void submit(const slurm::step::Sbatch& step);
  void list();
  void discard(const std::string& token);
  void add_output(slurm::step::Settle& step) const;
  void call(SlurmCall& call, slurm::Words words, SlurmCall::Done done);

  const Premises& premises_;
  slurm::Planner planner_;
  std::map<std::string, Ask> asks_;
  /// The latest, whose credentials are the likeliest to hold.
  std::shared_ptr<const core::Context> submitter_;
  std::map<std::string, Instant> earlier_submissions_;  ///< By token, with the end of our patience.
  SlurmCall sbatch_;
  SlurmCall squeue_;
  SlurmCall sacct_;
  SlurmCall scancel_;
};

}  // namespace gpuherd::exec
