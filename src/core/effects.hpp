#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/sweep.hpp"

// All that the scheduler can ask of the world. They must be carried out in order.

namespace gpuherd::core {
namespace effect {

// To the store.
struct SaveJob {
  Job job;
};
struct SaveSweep {
  Sweep sweep;
};
/// Expand the command, store the job, and answer `TrialStored` once it is on disk.
struct AddTrial {
  Job job;
};
/// Once what was saved before this is on disk, discard what the executor keeps of the attempt, and
/// answer `Retired`. Until then the job gets no other, so a crash finds at most one that is not stored.
struct Retire {
  JobId job;
  int attempt;
};
/// Answer `LookedUp` if that job has ended.
struct LookUp {
  JobId job;
};

// To executors.
struct Start {
  Job job;
};
struct Stop {
  JobId job;
  int attempt;
};

// To the driver.
struct Read {};

// To tuners.
struct Ask {
  SweepId sweep;
  int number;
};
struct Tell {
  SweepId sweep;
  int number;
  std::optional<double> loss;
};

}  // namespace effect

using Effect =
    std::variant<effect::SaveJob, effect::SaveSweep, effect::AddTrial, effect::Retire, effect::LookUp,
                 effect::Start, effect::Stop, effect::Read, effect::Ask, effect::Tell>;
using Effects = std::vector<Effect>;

}  // namespace gpuherd::core
