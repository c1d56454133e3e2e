#include "exec/lease.hpp"

namespace gpuherd::exec {

ledger::Lease lease_for(const core::Job& job, Mark mark) {
  ledger::Lease lease{.mark = mark};
  for (const core::Grant& grant : job.attempts.back().gpus) {
    // An estimate may grow, so it is no size to share by. Nothing is reserved for a trial known to need no
    // GPU.
    const bool stated = !grant.whole && (job.request->needs.vram.shares() || grant.reserved == Bytes{});
    lease.cards.push_back({grant.uuid, grant.reserved, stated});
  }
  return lease;
}

}  // namespace gpuherd::exec
