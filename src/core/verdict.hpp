#pragma once

#include "core/job.hpp"
#include "core/outcome.hpp"

namespace gpuherd::core {

struct Judgement {
  JobState state = JobState::succeeded;
  std::optional<Verdict> verdict;
  std::string message;  ///< The evidence and the next step, in whole sentences.
};

/// What `outcome` means for `job`. `fault` names a card of its that failed while it ran.
Judgement judge(const Job& job, const Outcome& outcome, const std::optional<std::string>& fault);

/// Whether a card's failure could explain the judgement, so that it is worth a look at the cards first.
bool may_be_gpu_fault(const Judgement& judgement);

/// Whether a job that has just failed gets another attempt.
bool deserves_retry(const Job& job, const Judgement& judgement);

/// Sentences on what else happened in the attempt.
std::vector<std::string> notes_on(const Job& job, const Outcome& outcome);

}  // namespace gpuherd::core
