#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/lesson.hpp"
#include "core/sweep.hpp"
#include "search/stopping/curve.hpp"

// All that the scheduler can ask of the world. They must be carried out in order.

namespace gpuherd::core {

/// The most that a job may hold on each card of its attempt, in their order. Nothing is no limit.
using Limits = std::vector<std::optional<Bytes>>;

namespace effect {

// To the store.
struct SaveJob {
  Job job;
};
struct SaveSweep {
  Sweep sweep;
};
/// Store the sweep's new spec, and have its tuner draw from the new space.
struct ChangeSpace {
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
struct Remember {
  FamilyId family;
  Lesson lesson;
};
/// Answer `Recalled`, with what was remembered before this.
struct Recall {
  FamilyId family;
};

// To executors.
struct Start {
  Job job;
  /// Set for a job that may come to share its cards, which is to run under the memory cap.
  std::optional<Limits> limits;
  /// The cap is also to report each limit as the size of its card.
  bool limits_are_sizes = false;
  /// Nobody else holds its cards, so a probe may make a context on them first.
  bool cards_vacant = false;
  /// It must be told its cards by UUID. Beside a card in MIG mode, CUDA's numbers need not be NVML's.
  bool cards_by_uuid = false;
};
/// Changes the limits that an attempt was started with.
struct Limit {
  JobId job;
  int attempt;
  Limits limits;
};
/// Stops all of an attempt's processes, or lets them go on. They also go on if this daemon dies, or the
/// attempt is told to stop. The time does not count toward its limit.
struct Suspend {
  JobId job;
  int attempt;
  bool suspended;
};
struct Stop {
  JobId job;
  int attempt;
  bool with_notice = false;  ///< It first gets its `--warn-signal`, and the time that goes with it.
};

// To the Slurm executor, which also gets `Stop` and `Retire` for the attempts that it has begun. Each of
// these three is carried out once what was saved before it is on disk, and they keep their order.
/// Have Slurm run the job, which has its `hand_over`. One that a crash kept from the executor comes by
/// adoption.
struct Submit {
  Job job;
};
/// Take the order back and cancel its allocation, and answer `Returned`, also for a token that is unknown. If
/// a node was first, `Began` is the answer, and `Stop` follows if the job is to end. It may be repeated.
struct Withdraw {
  JobId job;
  std::string token;
};
/// The hand-over is over, so discard what is kept of it. Adoption does so for any that no job has.
struct Release {
  JobId job;
  std::string token;
};

// To the driver.
struct Read {};

// To tuners.
struct Ask {
  SweepId sweep;
  int number;
};
/// The trial has ended.
struct Tell {
  Job trial;
};
/// A running trial's next reports. Each attempt's curve comes from its start, also after an adoption.
struct Follow {
  SweepId sweep;
  int number;
  JobId job;
  int attempt;
  std::vector<search::CurvePoint> curve;
};

}  // namespace effect

using Effect = std::variant<effect::SaveJob, effect::SaveSweep, effect::ChangeSpace, effect::AddTrial,
                            effect::Retire, effect::LookUp, effect::Remember, effect::Recall, effect::Start,
                            effect::Limit, effect::Suspend, effect::Stop, effect::Read, effect::Ask,
                            effect::Tell, effect::Follow, effect::Submit, effect::Withdraw, effect::Release>;
using Effects = std::vector<Effect>;

}  // namespace gpuherd::core
