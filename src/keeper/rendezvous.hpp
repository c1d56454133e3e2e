#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"

namespace gpuherd::keeper {

/// Gives a job the port on which its workers meet: MASTER_PORT for scripts, and PET_MASTER_PORT for torchrun.
/// If its user has set one of them, the other follows; otherwise both name a port that nothing uses.
///
/// While the descriptor is open, no keeper of any account picks that port. Where no port can be had, the
/// environment stays as it is, since most jobs need none.
Fd claim_rendezvous(std::vector<std::string>& environment);

}  // namespace gpuherd::keeper
