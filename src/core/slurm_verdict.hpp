#pragma once

#include "core/sightings.hpp"
#include "core/slurm_end.hpp"
#include "core/verdict.hpp"

// What Slurm's account of a job means, beside its keeper's.

namespace gpuherd::core {

/// For a job's running attempt on a node. It is to wait again, at no cost, if Slurm has requeued it, or if it
/// was too big for a type of GPU that is not the last of its list.
Judgement judge_on_node(const Job& job, const Outcome& outcome, const std::optional<SlurmEnd>& end,
                        const Sightings& sightings);

/// For a handed-over job whose allocation ended before it took the order.
Judgement judge_unstarted(const Job& job, const SlurmEnd& end);

/// The message of a job or sweep that has failed because `sbatch` answered `first`, or a trial, with `words`.
std::string refusal_of(JobId job, JobId first, std::string_view words);
std::string refusal_of(SweepId sweep, std::string_view words);

}  // namespace gpuherd::core
