#pragma once

#include "keeper/order.hpp"
#include "keeper/recorder.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::keeper {

/// Carries out an order with `clean_up_only`, and closes the record. It may itself be killed and repeated.
void clean_up(const Order& order, const Spool& spool, Recorder& recorder);

}  // namespace gpuherd::keeper
