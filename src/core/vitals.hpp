#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "base/time.hpp"

// What an executor can tell of a running attempt, beside its metrics.

namespace gpuherd::core {

/// How much work a job had shown by a moment. Two of one series give a rate.
struct Milestone {
  /// What is being counted: reports, or the steps of some progress bar. Counts of two series do not compare.
  std::int64_t series = 0;
  std::int64_t count = 0;  ///< Since the attempt began. It rises from each milestone to the next.
  Time at;                 ///< When the job wrote it, which can be well before it was read.
};

/// What all of a job's processes take of the host.
struct HostUse {
  Bytes ram;
  double cores = 0;        ///< The mean since the last measurement.
  int busy_processes = 0;  ///< Those that spent most of that time on a core, or in line for one.
};

}  // namespace gpuherd::core
