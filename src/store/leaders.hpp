#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/ranking.hpp"
#include "core/sweep.hpp"

namespace gpuherd::store {

/// The best of each sweep with repeats or several objectives. No index can find that, and a watched sweep is
/// asked for it twice a second, so its trials are read once and then followed as they are saved.
class Leaders {
 public:
  using Load = std::function<std::vector<core::Job>()>;

  const std::optional<core::Contender>& best_of(const core::Sweep& sweep, const Load& load_trials);
  void note(const core::Job& job);
  void clear() { sweeps_.clear(); }

 private:
  struct Known {
    std::optional<core::Scoreboard> board;  ///< Not kept for a sweep that has ended.
    std::optional<core::Contender> best;
    bool is_stale = true;
  };

  std::map<core::SweepId, Known> sweeps_;
};

}  // namespace gpuherd::store
