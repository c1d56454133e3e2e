#pragma once

#include <vector>

#include "base/time.hpp"

namespace gpuherd::bench {

struct TracedJob {
  Duration submitted;
  Duration length;
  int gpus = 0;
};

/// In order of submission. Every job takes whole cards.
using Trace = std::vector<TracedJob>;

/// How long each job waits under the real scheduler, which is not told the jobs' lengths.
std::vector<Duration> scheduled_waits(const Trace& trace, int cards);

/// The same when no job may start before an earlier one.
std::vector<Duration> first_come_waits(const Trace& trace, int cards);

}  // namespace gpuherd::bench
