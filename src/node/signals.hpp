#pragma once

#include "base/fd.hpp"
#include "base/time.hpp"

namespace gpuherd::node {

/// Hears Slurm end the allocation: by SIGCONT and then SIGTERM, each to every process in no fixed order.
class Signals {
 public:
  /// Blocks every signal, so that from now on only SIGKILL ends this process.
  static Result<Signals> open();

  /// Sleeps until `deadline`, a signal, or the end of a child.
  void wait(Instant deadline);

  /// For when a job has just ended: waits for a SIGTERM that may have reached the job first.
  void settle();

  [[nodiscard]] bool evicted() const { return evicted_; }

 private:
  explicit Signals(Fd pending) : pending_(std::move(pending)) {}

  Fd pending_;
  Instant doubtful_until_;
  bool evicted_ = false;
};

}  // namespace gpuherd::node
