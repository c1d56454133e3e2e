#include "api/trial_tally.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::api {

std::string budget_text(int ended, int budget) {
  return ended > budget ? strfmt("{} (budget {})", ended, budget) : strfmt("{}/{}", ended, budget);
}

std::string failures_text(const Json& sweep) {
  const Json& counts = sweep.at("counts");
  const int failed = counts.value("failed", 0);
  if (failed == 0 || (sweep.at("state") != "finished" && sweep.at("state") != "cancelled")) return "";
  const int others = counts.value("succeeded", 0) + counts.value("pruned", 0);
  if (others == 0) return strfmt("{} failed, and there is no result.", counted(failed, "trial"));
  return strfmt("{} of {} trials failed.", failed, failed + others);
}

}  // namespace gpuherd::api
