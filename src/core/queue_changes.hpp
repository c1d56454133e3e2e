#pragma once

#include <string>
#include <vector>

#include "core/queue.hpp"
#include "core/resources.hpp"

// What `queue add`, `set` and `rm` do. After an error, `queues` may be half changed.

namespace gpuherd::core {

constexpr std::size_t max_queues = 256;

/// A queue's settings as people type them: job options, of which `gpu_ids` gives its cards, and
/// `max_running`.
struct QueueChange {
  std::string name;
  Options set;
  std::vector<std::string> unset;  ///< Keys.
};

/// Checks the keys and values of a change, and names its cards by UUID.
Result<QueueChange> settle_change(QueueChange change, const Resources& resources);

/// These two take a settled change. The default queue can be added for as long as it has no settings.
Status add_queue(Queues& queues, const QueueChange& change);
Status change_queue(Queues& queues, const QueueChange& change);

/// The default queue only loses its settings.
Status remove_queue(Queues& queues, std::string_view name);

}  // namespace gpuherd::core
