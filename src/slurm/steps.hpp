#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/ids.hpp"
#include "core/slurm_end.hpp"
#include "slurm/commands.hpp"

// All that the planner can ask of the executor.

namespace gpuherd::slurm {
namespace step {

// Slurm's commands. Each gets one reply, and no two of a kind run at once.
struct Sbatch {
  std::string token;
  std::string mailbox;
};
struct Squeue {};
struct Sacct {
  std::vector<JobNumber> numbers;
};
struct Scancel {
  std::vector<JobNumber> numbers;
  bool only_pending = false;
};

// About jobs.
/// Why it waits has changed.
struct Tell {
  core::JobId job;
  bool accepted = false;
  JobNumber number = 0;
  std::string reason;

  bool operator==(const Tell&) const = default;
};
/// Its allocation has ended or was requeued, and its files have had time to arrive. This is repeated until
/// the planner hears what became of the job.
struct Settle {
  core::JobId job;
  core::SlurmEnd end;
  std::string token;  ///< Of the allocation, whose output may say more.
};
/// Slurm will not run it. This is repeated too.
struct Refuse {
  core::JobId job;
  std::string words;
};
/// The answer for a job that was `recalled` may now be given.
struct Answer {
  core::JobId job;
};

// About files.
struct CloseMailbox {
  std::string mailbox;
};
struct Discard {
  std::string token;
};

}  // namespace step

using Step = std::variant<step::Sbatch, step::Squeue, step::Sacct, step::Scancel, step::Tell, step::Settle,
                          step::Refuse, step::Answer, step::CloseMailbox, step::Discard>;
using Steps = std::vector<Step>;

}  // namespace gpuherd::slurm
