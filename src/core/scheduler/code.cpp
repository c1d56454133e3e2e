#include <algorithm>

#include "base/text.hpp"
#include "core/scheduler.hpp"

namespace gpuherd::core {
namespace {

constexpr std::size_t most_versions_named = 5;

}  // namespace

bool note_code(Sweep& sweep, const CodeVersion& version) {
  std::vector<std::string>& known = sweep.code_versions;
  const std::string name = to_string(version);
  if (known.size() > most_versions_named || std::ranges::find(known, name) != known.end()) return false;
  known.push_back(name);
  return true;
}

std::vector<std::string> warnings_of(const Sweep& sweep) {
  std::vector<std::string> warnings = sweep.warnings;
  std::vector<std::string> versions = sweep.code_versions;
  if (versions.size() < 2) return warnings;
  if (versions.size() > most_versions_named) versions.back() = "more";
  warnings.push_back(
      strfmt("Its trials ran different code: {}. `gpuherd export {}` gives each trial's version, and "
             "--snapshot keeps a sweep on one.",
             listed(versions), sweep.id));
  return warnings;
}

void Scheduler::on(const event::Versioned& found) {
  if (LiveJob* live = find(found.job)) {
    std::vector<Attempt>& attempts = live->job.attempts;
    const auto attempt = std::ranges::find(attempts, found.started_at, &Attempt::started_at);
    if (attempt == attempts.end()) return;  // Its start was refused.
    if (std::exchange(attempt->code, found.code) != found.code)
      effects_.emplace_back(effect::SaveJob{live->job});
  }
  const auto sweep = found.sweep ? sweeps_.find(*found.sweep) : sweeps_.end();
  if (sweep != sweeps_.end() && note_code(sweep->second.sweep, found.code))
    effects_.emplace_back(effect::SaveSweep{sweep->second.sweep});
}

}  // namespace gpuherd::core
