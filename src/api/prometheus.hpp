#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/chronicle.hpp"

namespace gpuherd::core {
class Scheduler;
}

namespace gpuherd::api {

constexpr std::string_view prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

/// What has happened since the daemon started. Every count is there from the first, at 0, since Prometheus
/// sees no increase in a series that begins at 1.
struct Totals {
  Totals();
  void count(core::JobNews news, const core::Job& job);

  std::int64_t jobs_submitted = 0;
  std::int64_t attempts_started = 0;
  std::map<std::pair<core::JobState, std::optional<core::Verdict>>, std::int64_t> jobs_ended;
  std::map<core::Finding::Kind, std::int64_t> findings;
  std::map<core::SweepState, std::int64_t> sweeps_ended;
};

struct DaemonHealth {
  bool storage_ok = true;
  std::int64_t notify_failures = 0;
  std::int64_t notify_drops = 0;
};

/// The metrics of docs/monitoring.md, in Prometheus's text format. Only unfinished work is looked at.
std::string prometheus_text(const core::Scheduler& scheduler, const Totals& totals,
                            const DaemonHealth& health);

}  // namespace gpuherd::api
