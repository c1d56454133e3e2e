#pragma once

#include "core/events.hpp"

namespace gpuherd::daemon {

/// Hears what the engine does, on its thread. It may look at the scheduler, but must not take a turn.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Work is about to reach the scheduler: submitted, reopened or, `at_start`, left by an earlier daemon.
  virtual void admitted(const core::event::Admitted& /*work*/, bool /*at_start*/) {}
  /// The job's latest attempt has just been handed to its executor.
  virtual void started(const core::Job& /*job*/) {}
  /// After a turn, for each state that it gave to the store, in order. A trial is first saved when it is
  /// drawn. What is asked of the store now will see them, though they may not be on disk yet.
  virtual void saved(const core::Job& /*job*/) {}
  virtual void saved(const core::Sweep& /*sweep*/) {}
  /// The scheduler has taken in a reading of the cards, or a stall.
  virtual void read() {}
};

}  // namespace gpuherd::daemon
