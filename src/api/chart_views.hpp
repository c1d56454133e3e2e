#pragma once

#include <map>
#include <vector>

#include "base/json_fwd.hpp"
#include "core/card_history.hpp"
#include "core/job.hpp"

// What is only ever drawn, under the rules of views.hpp. There is much of it, so times are seconds since
// 1970 and other numbers are short.

namespace gpuherd::api {

/// To the millisecond.
Json seconds_view(std::optional<Time> time);
/// To six digits, unless it is whole.
Json short_number(double number);

Json history_view(const std::map<core::Label, std::vector<core::Activity>>& cards, Duration step);

/// Appends the attempts of `job` that held a card after `from`.
void add_spans(Json& spans, const core::Job& job, Time from);

}  // namespace gpuherd::api
