#pragma once

#include "cap/cuda.hpp"

// Memory that belongs to a context: plain, pitched and managed allocations, and arrays.

namespace gpuherd::cap {

/// Refunds all that a context held, once it has ended.
void forget_allocations_of(Handle context);

}  // namespace gpuherd::cap
