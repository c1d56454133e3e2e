#pragma once

#include <functional>
#include <map>
#include <memory>

#include "core/effects.hpp"
#include "exec/slurm/cluster.hpp"

namespace gpuherd::exec {

/// Sees each hand-over through: posts its order, passes on its letters, and joins their last with Slurm's
/// word. It works in rounds on a loop of its own, where it may block on files but never on Slurm. With no
/// hand-over and no allocation, there are no rounds.
class Desk {
 public:
  using Deliver = std::function<void(std::vector<core::Event>)>;

  /// This alone touches no file. Nodes are to run `binary`.
  Desk(Loop& loop, const std::string& state_folder, std::string binary, const Terms& terms, Deliver deliver);

  /// Comes first, with all the jobs that have a hand-over. The files of any others are removed.
  void adopt(std::vector<core::Job> jobs);
  void carry_out(const core::Effect& effect);

 private:
  struct Case {
    std::string token;
    std::string mailbox;
    Cluster* cluster = nullptr;
    bool pool = false;
    std::unique_ptr<core::Job> unposted;
    std::string obstacle;  ///< To posting it.

    int begun = 0;  ///< The latest attempt that a node has taken,
    int ended = 0;  ///< and the latest whose end has been passed on.
    bool withdrawal_wanted = false;
    bool stop_wanted = false;
    bool stop_sent = false;
    bool cancelled = false;  ///< Unlike one that is pruned, it ends only once it has left `squeue`.

    /// An end that waits for Slurm's word on it.
    std::unique_ptr<core::event::Ended> held;
    bool final = false;  ///< No node will run it again.
    /// The last event, while that waits for the job to leave `squeue`.
    std::unique_ptr<core::Event> answer;
    bool closed = false;  ///< The last event has been made.
  };

  // desk.cpp: the core's side, and the rounds.
  Case& take_in(core::Job job);
  Cluster& cluster_for(const core::Context& submitter);
  void release(core::JobId job);
  void post(core::JobId job, Case& it, bool adopted);
  void pass_on_requests(core::JobId job, Case& it);
  void round();
  void advance_clusters();
  void advance_soon();
  void round_in(Duration delay);

  // desk_letters.cpp: the nodes' and Slurm's side.
  void on(Letter letter);
  void on_finished(core::JobId job, Case& it, int attempt, core::Outcome outcome);
  void on(const slurm::Step& step);
  void settle(core::JobId job, Case& it, core::SlurmEnd end);
  bool take_back(core::JobId job, Case& it);
  void close(core::JobId job, Case& it, core::Event last, bool recall);
  Case* find(core::JobId job);

  Mailboxes mailboxes_;
  Cluster::Premises premises_;
  Deliver deliver_;
  std::map<std::string, Cluster> clusters_;
  std::map<core::JobId, Case> cases_;
  std::vector<core::Event> events_;
  std::optional<std::string> trouble_;

  /// Until the records of adopted jobs have been read, one that has finished would seem to need an
  /// allocation.
  bool catching_up_ = false;
  Instant last_news_;
  Timer round_;
  Instant round_at_;
  Timer advance_;
};

}  // namespace gpuherd::exec
