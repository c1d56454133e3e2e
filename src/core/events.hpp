#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/lesson.hpp"
#include "core/outcome.hpp"
#include "core/reading.hpp"
#include "core/sweep.hpp"
#include "core/vitals.hpp"
#include "search/curve.hpp"

// All that can happen, as far as the scheduler knows. An event about a job or sweep that it no longer
// holds is harmless, since answers can come late.

namespace gpuherd::core {

struct Queues;

namespace event {

/// Unfinished work that is safely stored: just submitted, reopened, or found at start-up. A trial's
/// sweep must be here, or known already. A running job has been adopted.
struct Admitted {
  std::vector<Sweep> sweeps;
  std::vector<Job> jobs;
  std::shared_ptr<const Queues> queues;  ///< If set, they replace those in force.
};

/// A batch of events is over, or `Scheduler::next_wake` has come. Jobs start only on this event.
struct Tick {};

// From users.
struct Interrupt {
  JobId job;
  Interruption why;
};
struct PauseJob {
  JobId job;
  bool paused;
};
struct AmendJob {
  JobId job;
  Request request;
  std::optional<std::vector<std::string>> own_options;
};
struct CancelSweep {
  SweepId sweep;
};
struct PauseSweep {
  SweepId sweep;
  bool paused;
};
struct AmendSweep {
  SweepId sweep;
  std::optional<int> trials;
  std::optional<int> concurrency;
};
/// The spec differs from the sweep's only in its space, and in how the parameters are spelled.
struct ChangeSpace {
  SweepId sweep;
  std::shared_ptr<const SweepSpec> spec;
};
struct ReadingWanted {};

// From the driver. Each `effect::Read` gets one `Read`, perhaps after a `Stalled`.
struct Read {
  Reading reading;
};
struct Stalled {};

// From executors. A start that is refused ends as `NeverRan`.
struct Reported {
  JobId job;
  Reports reports;
  std::vector<search::CurvePoint> curve;  ///< The new reports of the metric that early stopping follows.
};
struct Progressed {
  JobId job;
  Milestone milestone;
};
/// How much it has finished of its outermost loop.
struct Counted {
  JobId job;
  std::int64_t done;
  std::int64_t total;
};
struct Measured {
  JobId job;
  HostUse use;
};
/// Its output has told of a full GPU, and then of more work. An attempt says so at most once.
struct Recovered {
  JobId job;
};
/// Something that its owner should know, in whole sentences, such as a fence that could not be put up.
struct Noted {
  JobId job;
  std::string note;
};
struct Ended {
  JobId job;
  Outcome outcome;
};

// From git.
/// The code that an attempt began with. The job may have ended since.
struct Versioned {
  JobId job;
  Time started_at;
  std::optional<SweepId> sweep;
  CodeVersion code;
};

// From the store.
struct TrialStored {
  Job job;
};
struct Retired {
  JobId job;
};
struct LookedUp {
  JobId job;
  JobState state;
};
struct Recalled {
  FamilyId family;
  std::vector<Lesson> lessons;  ///< The oldest first.
};
struct StorageChanged {
  std::optional<std::string> error;
};

// From tuners, which may answer late or unasked.
struct Proposed {
  SweepId sweep;
  std::string params;
  std::string memo;
};
struct NothingForNow {
  SweepId sweep;
};
struct Exhausted {
  SweepId sweep;
  std::int64_t skipped = 0;  ///< The points that cannot fit,
  bool counted_all = true;   ///< or as many of them as were counted.
};
struct TargetReached {
  SweepId sweep;
  JobId job;
  double result;
};
struct Prune {
  JobId job;
  int attempt;
  std::string why;
  std::optional<Cut> cut;
};
/// A running trial has come by more parameters, as one of Optuna's does while it runs.
struct Described {
  JobId job;
  std::string params;
};
struct TunerFailed {
  SweepId sweep;
  std::string why;
};

}  // namespace event

using Event =
    std::variant<event::Admitted, event::Tick, event::Interrupt, event::PauseJob, event::AmendJob,
                 event::CancelSweep, event::PauseSweep, event::AmendSweep, event::ChangeSpace,
                 event::ReadingWanted, event::Read, event::Stalled, event::Reported, event::Progressed,
                 event::Counted, event::Measured, event::Recovered, event::Noted, event::Ended,
                 event::Recalled, event::TrialStored, event::Retired, event::LookedUp, event::StorageChanged,
                 event::Proposed, event::NothingForNow, event::Exhausted, event::TargetReached, event::Prune,
                 event::Described, event::Versioned, event::TunerFailed>;

}  // namespace gpuherd::core
