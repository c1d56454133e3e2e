#pragma once

#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "core/drain.hpp"

namespace gpuherd::api {

/// The queue `name` of `resources`, with its share of the `unfinished` jobs.
Json queue_view(std::string_view name, const core::Resources& resources,
                const std::vector<const core::Job*>& unfinished);

/// What was drained or put back, and which of the `unfinished` jobs run on it.
Json drain_view(const core::Drain& drain, const std::vector<const core::Job*>& unfinished);

/// The names of the queues that were given `card`.
Json queues_of_card(const core::CardReading& card, const core::Resources& resources);

}  // namespace gpuherd::api
