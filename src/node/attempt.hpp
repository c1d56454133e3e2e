#pragma once

#include "node/counter.hpp"
#include "node/lookout.hpp"
#include "node/signals.hpp"

namespace gpuherd::node {

/// What lasts as long as the allocation does.
struct Station {
  const Allocation& allocation;
  const exec::Terms& terms;
  const Counter& counter;
  Signals& signals;
  Lookout& lookout;
};

/// Runs the task under a keeper. Returns when none of its processes is left and its record is closed, or
/// with the reason why that record could not be written.
Status run_attempt(const Station& station, Task task);

}  // namespace gpuherd::node
