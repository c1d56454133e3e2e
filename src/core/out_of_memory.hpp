#pragma once

#include "core/verdict.hpp"

namespace gpuherd::core {

/// For an attempt that has failed by itself: if it did so for want of memory, whose fault that was.
std::optional<Judgement> judge_memory(const Job& job, const Outcome& outcome, const Evidence& evidence);

/// For one that its keeper ended for its `--mem`.
Judgement past_its_ram(const Job& job, const Outcome& outcome);

}  // namespace gpuherd::core
