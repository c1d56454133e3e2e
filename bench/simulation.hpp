#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.hpp"
#include "pair_table.hpp"

namespace gpuherd::bench {

struct Conditions {
  /// Seconds between a job's showings of its progress. Nothing: it reports only at its end.
  std::optional<double> period;
  /// The jobs are the trials of one sweep, or else plain jobs with a command for each type.
  bool as_sweep = true;
  /// What each job holds, of a 16 GiB card.
  Bytes memory = 3_GiB;
  std::uint64_t seed = 0;
};

/// Seconds that the real scheduler takes to finish `jobs`, on a simulated clock. It gets only the events
/// that a daemon would, and every card that runs anything reads 100% used.
double scheduled_makespan(const PairTable& table, const Workload& jobs, const Conditions& conditions);

}  // namespace gpuherd::bench
