#pragma once

#include "cap/account.hpp"

// Stream-ordered pools are charged as wholes, by the driver's own figures.

namespace gpuherd::cap {

/// Brings the charges of this process's pools up to date.
void recount_pools();

/// Has this process's pools on the card give back what they do not use. False if it has none there.
bool trim_pools(const Account& account);

}  // namespace gpuherd::cap
