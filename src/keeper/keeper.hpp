#pragma once

#include "base/fd.hpp"
#include "keeper/order.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::keeper {

/// Where a keeper holds its record, by which others can tell it from a process that got its pid.
constexpr int record_descriptor = 3;

/// Turns the calling process, which has no children, into the keeper of `order`. Returns when the record is
/// complete and unlocked; the process should then exit, or become a spare.
void run_keeper(Order order, const Spool& spool, Fd locked_record);

}  // namespace gpuherd::keeper
