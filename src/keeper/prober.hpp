#pragma once

#include <optional>
#include <string>

#include "keeper/order.hpp"
#include "keeper/probe_cache.hpp"

namespace gpuherd::keeper {

enum class Guard { cap, fence };

/// A failure may have been a passing one, so after this long a job on a vacant card tries again.
constexpr Duration failed_probe_lifetime = 10min;

/// Finds out whether a guard works for one job: from an earlier probe, from one that another process is
/// running, or from its own if the job's cards are vacant.
class Prober {
 public:
  /// Every wait ends once the descriptor `stop` is readable. A failure older than `retry_after` is
  /// not taken on trust.
  Prober(const Order& job, const Spool& spool, int stop = -1, Duration retry_after = failed_probe_lifetime)
      : job_(job), spool_(spool), cache_(spool), stop_(stop), retry_after_(retry_after) {}

  /// If `guard` will be probed, lets others know to wait for that. It does not block. A keeper calls
  /// it before it records Started.
  void announce(Guard guard);

  /// Nothing if no probe could be made.
  std::optional<ProbeResult> ask(Guard guard);

 private:
  [[nodiscard]] bool may_probe() const { return job_.cards_vacant || job_.cards.empty(); }
  [[nodiscard]] std::string name_for(Guard guard) const;
  [[nodiscard]] std::optional<ProbeResult> recall(const std::string& name) const;
  std::optional<ProbeResult> probe(Guard guard, const std::string& name);
  [[nodiscard]] std::optional<ProbeResult> await_others(const std::string& name) const;

  const Order& job_;
  const Spool& spool_;
  ProbeCache cache_;
  int stop_;
  Duration retry_after_;
};

}  // namespace gpuherd::keeper
