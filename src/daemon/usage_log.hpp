#pragma once

#include <map>

#include "base/json_fwd.hpp"
#include "core/card_history.hpp"
#include "daemon/observer.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::daemon {

class Engine;
class Sideline;

/// Keeps the readings for charts: the cards' in memory, and each attempt's in the spool.
class UsageLog : public Observer {
 public:
  UsageLog(const Engine& engine, Sideline& writer) : engine_(engine), writer_(writer) {}

  void read() override;
  void saved(const core::Job& job) override;

  [[nodiscard]] const core::CardHistory& cards() const { return cards_; }
  [[nodiscard]] Instant last_reading() const { return last_reading_; }

 private:
  /// The readings of an attempt that are not yet written.
  struct Stretch {
    keeper::AttemptKey key;
    core::Activity activity;
    Bytes share;
    bool is_empty = true;
  };

  void follow(const core::Job& job, Time now);
  void write(Stretch& stretch, Time now);

  const Engine& engine_;
  Sideline& writer_;
  core::CardHistory cards_;
  Instant last_reading_;
  std::map<core::JobId, Stretch> stretches_;
};

/// What was written of an attempt, as columns. It may be called on any thread.
Json usage_view(const keeper::Spool& spool, keeper::AttemptKey key);

}  // namespace gpuherd::daemon
