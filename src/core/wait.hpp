#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/resources.hpp"

// Why a job waits. Each reason is made where the decision is, and becomes a sentence in wait.cpp alone.

namespace gpuherd::core {

/// Why one card cannot take a job.
namespace card {

struct OutOfService {
  std::string why;
};
struct Drained {};
struct Held {
  std::vector<JobId> by;
};
struct Kept {
  JobId job;
};
/// Another party's jobs have it, and they or this job stated no size.
struct Leased {
  std::vector<std::string> owners;
  bool would_share = false;  ///< They all stated one.
};
/// Another party waits for it, and comes first.
struct Owed {
  std::string owner;
  bool holds_fewer = false;  ///< Otherwise it holds as many, and it is its turn.
};
struct Releasing {
  Bytes memory;
};
struct TooSmall {
  Bytes capacity;
};
struct SizeUnknown {};
struct NoRoom {
  Bytes free;
  ForeignUse foreign;
  std::vector<JobId> jobs;
};
struct Busy {
  ForeignUse foreign;
};
struct Exclusive {
  ForeignUse foreign;
};
struct AtTrialLimit {
  int limit;
};
struct Outgrown {
  Bytes capacity;
};
/// An `auto` job would fit, but there is no sign that the card would then do more.
struct NoGain {
  enum class Why {
    measuring,
    full,           ///< With `figure` jobs.
    did_not_pay,    ///< Such jobs ran at a speed of `figure`.
    saturated,      ///< Its jobs run at a speed of `figure`.
    has_suspended,  ///< Sharing did not pay for a job that is still here.
    loaded,         ///< To `figure` percent, and there is no rate to go by.
    load_unknown,
    cores,  ///< Jobs keep `figure` of them busy.
  };

  Why why;
  double figure = 0;
};

}  // namespace card

using Rejection = std::variant<card::OutOfService, card::Drained, card::Held, card::Kept, card::Releasing,
                               card::TooSmall, card::SizeUnknown, card::NoRoom, card::Busy, card::Exclusive,
                               card::AtTrialLimit, card::Outgrown, card::NoGain, card::Leased, card::Owed>;

namespace wait {

/// Nothing is in its way. It starts as soon as the next reading or write is done.
struct Starting {};
struct Paused {};
struct After {
  std::vector<JobId> jobs;
};
/// A trial that is not its sweep's next, or whose sweep is paused or has no room.
struct Turn {
  SweepId sweep;
  bool paused;
};
/// It starts once these jobs, which are giving way, have ended.
struct Preempting {
  std::vector<JobId> jobs;
};
/// No job can start, as when the disk is full.
struct Obstacle {
  std::string why;
};
/// Its queue was removed while the job was on its way in.
struct NoQueue {
  std::string queue;
};
/// Its queue is drained, or else so many of its cards that the rest are too few.
struct Drained {
  std::string queue;
  std::vector<Label> gpus;
};
struct QueueFull {
  std::string queue;
  int limit;
  int running;
  std::optional<JobId> kept_for;
};
struct MaxGpus {
  int wanted;
  int limit;
  int held;
  std::optional<JobId> kept_for;
};
struct KeepFree {
  int wanted;
  int limit;
  int free;
  std::optional<JobId> kept_for;
};
struct NoDriver {
  Driver driver;
};
struct Gpus {
  int count;
  Vram vram;
  int fitting;
  std::vector<std::pair<Label, Rejection>> rejections;  ///< In order.
  bool estimated = false;
  Demand::Alone alone = Demand::Alone::no;

  /// Whether some card has room for it, and declines it only for want of a gain.
  [[nodiscard]] bool is_declined() const;
};
struct Cpus {
  int wanted;
  int free;
  int total;
  std::optional<JobId> kept_for;
};
struct Mem {
  Bytes wanted;
  Bytes free;
  Bytes total;
  std::optional<JobId> kept_for;
};
/// For the peak that it is expected to reach, as opposed to a stated `--mem`.
struct Ram {
  Bytes expected;
  Bytes spare;
};

/// It has been handed over.
struct Slurm {
  bool accepted = false;
  std::string slurm_job;
  std::string reason;
  bool in_pool = false;
};
struct SlurmDown {
  std::string why;
};
struct MaxPending {
  std::string partition;
  int limit;
};
/// Slurm has yet to accept this job, which asks the same.
struct Acceptance {
  JobId job;
};
struct Withdrawing {};

}  // namespace wait

using Wait =
    std::variant<wait::Starting, wait::Paused, wait::After, wait::Turn, wait::Obstacle, wait::NoDriver,
                 wait::Gpus, wait::Cpus, wait::Mem, wait::Ram, wait::Preempting, wait::NoQueue, wait::Drained,
                 wait::QueueFull, wait::MaxGpus, wait::KeepFree, wait::Slurm, wait::SlurmDown,
                 wait::MaxPending, wait::Acceptance, wait::Withdrawing>;

/// One word for scripts.
std::string_view reason_of(const Wait& wait);
/// That word for each kind of `Wait`.
std::span<const std::string_view> wait_reasons();

/// For people, with the job as its subject: "needs 6 GiB; GPU 0 is held by job 1".
std::string message_of(const Wait& wait);

/// If it waits because a card that has room is not worth sharing: "GPU 0 is …".
std::optional<std::string> why_not_shared(const Wait& wait);

}  // namespace gpuherd::core
