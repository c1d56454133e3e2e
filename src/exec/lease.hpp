#pragma once

#include "core/job.hpp"
#include "ledger/entry.hpp"

namespace gpuherd::exec {

/// What other parties are to know of the job's latest attempt.
ledger::Lease lease_for(const core::Job& job, Mark mark);

}  // namespace gpuherd::exec
