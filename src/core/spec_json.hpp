#pragma once

#include "base/json_fwd.hpp"
#include "core/context.hpp"
#include "core/criteria.hpp"
#include "core/request.hpp"

// What users ask for, as JSON. The API and the store share these forms, so later versions must go on
// reading them. The readers check values, and throw Json::exception where a type is wrong.

namespace gpuherd::core {

struct SweepSpec;

Json options_json(const Options& options);
Result<Options> options_from(const Json& json);

Json command_json(const std::vector<std::string>& command);
Result<std::vector<std::string>> command_from(const Json& json);

Json context_json(const Context& context);
Result<Context> context_from(const Json& json);

Json metric_json(const MetricSpec& metric);
/// The same with its place, which clients are not shown.
Json placed_metric_json(const MetricSpec& metric);
MetricSpec metric_from(const Json& json);

/// Null if there are none.
Json criteria_json(const Criteria& criteria);
Result<Criteria> criteria_from(const Json& json);

Json sweep_spec_json(const SweepSpec& spec);
Result<SweepSpec> sweep_spec_from(const Json& json);

}  // namespace gpuherd::core
