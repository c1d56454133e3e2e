#pragma once

#include <optional>
#include <vector>

#include "core/wait.hpp"

// What holds a job back though the machine has room for it: its queue, a drain, `max_gpus` and `keep_free`.

namespace gpuherd::core {

/// Ties `demand` to the queue `name`, with the cards that this has now.
void confine(Demand& demand, std::string_view name, const Queues& queues);

/// Why a job with `demand` could not start even if all the cards were empty.
std::optional<Wait> check_queue(const Resources& resources, const Demand& demand);

/// Whether the quota would let a job with `demand` start once all our other jobs have ended.
bool quota_could_allow(const Resources& resources, const Demand& demand);

/// Leaves of `cards`, which are in order of preference, so many that any choice of `demand.gpus` among them
/// keeps to the quota. If too few would be left it says why, and leaves them all.
std::optional<Wait> keep_to_quota(const Resources& resources, const Demand& demand,
                                  std::vector<const Card*>& cards);

}  // namespace gpuherd::core
