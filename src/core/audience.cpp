#include "core/audience.hpp"

namespace gpuherd::core {

bool Interest::covers(const Headline& headline) const {
  if (!kinds.has(headline.kind)) return false;
  if (jobs.empty() && sweeps.empty()) return true;
  return (headline.job && jobs.contains(*headline.job)) ||
         (headline.sweep && sweeps.contains(*headline.sweep));
}

bool NotifyRule::admits(const Headline& headline) {
  if (headline.kind == News::sweep_ended)
    std::erase_if(told_, [&](const auto& told) { return told.first == headline.sweep; });
  if (!kinds_.has(headline.kind)) return false;
  if (every_trial_ || !headline.job || !headline.sweep) return true;
  return headline.finding && told_.emplace(*headline.sweep, *headline.finding).second;
}

}  // namespace gpuherd::core
