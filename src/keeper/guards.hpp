#pragma once

#include <optional>
#include <string>

#include "keeper/fence.hpp"
#include "keeper/order.hpp"
#include "keeper/prober.hpp"

namespace gpuherd::keeper {

/// Whether `order` asks for the cap or the fence.
bool wants_guards(const Order& order);

/// Announces the probes that `raise_guards` will run.
void announce_guards(const Order& order, Prober& prober);

struct Guards {
  std::optional<Fence> fence;
  std::string note;  ///< Why a job that asked for the fence has none.
};

/// Sets up the cap and the fence that `order` asks for, as far as they are known to work, and changes
/// its environment to suit.
Guards raise_guards(Order& order, const Spool& spool, Prober& prober);

}  // namespace gpuherd::keeper
