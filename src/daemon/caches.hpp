#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "api/board.hpp"
#include "base/loop.hpp"
#include "exec/curve_cache.hpp"

namespace gpuherd::daemon {

/// What watchers keep asking about. A minute after the last one, its memory goes back to the system.
class Caches {
 public:
  struct Trials {
    api::Board board;                        ///< For the sideline of results alone.
    std::atomic<std::int64_t> revision = 0;  ///< The store's, when the board was last brought up to date.
  };

  Caches(Loop& loop, keeper::Spool spool) : spool_(std::move(spool)), expiry_(loop) {}

  std::shared_ptr<Trials> trials_of(core::SweepId sweep);
  /// For the sideline of curves alone.
  std::shared_ptr<exec::CurveCache> curves();

 private:
  void postpone_expiry();

  keeper::Spool spool_;
  std::map<core::SweepId, std::shared_ptr<Trials>> trials_;
  std::shared_ptr<exec::CurveCache> curves_;
  Timer expiry_;
};

}  // namespace gpuherd::daemon
