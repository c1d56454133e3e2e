#pragma once

#include <functional>
#include <memory>

#include "base/json_fwd.hpp"
#include "core/audience.hpp"

namespace gpuherd::daemon {

/// One event on its way to listeners and the `notify` command. It becomes JSON only as one of them takes it,
/// so a burst of them costs a turn little.
struct Bulletin {
  core::Headline headline;
  Time at;
  /// Adds the `summary`, and the job, sweep or card as it was.
  std::function<void(Json& event)> describe;

  [[nodiscard]] Json view() const;
};

using SharedBulletin = std::shared_ptr<const Bulletin>;

}  // namespace gpuherd::daemon
