#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/events.hpp"
#include "core/job.hpp"
#include "core/outcome.hpp"
#include "keeper/record.hpp"
#include "output/summary.hpp"

namespace gpuherd::exec {

/// Between the core's grants and a record's.
template <typename To, typename From>
std::vector<To> convert_grants(const std::vector<From>& grants) {
  std::vector<To> converted;
  converted.reserve(grants.size());
  for (const From& grant : grants)
    converted.push_back({grant.uuid, grant.index, grant.reserved, grant.whole, grant.instance});
  return converted;
}

/// What the entries of one record add up to.
class History {
 public:
  explicit History(const output::Objective& objective, const core::Criteria& criteria = {});

  void add(const keeper::Entry& entry);

  /// The keeper's pid, once it has said that it is about to run the command.
  [[nodiscard]] std::optional<pid_t> keeper() const { return keeper_; }
  [[nodiscard]] bool complete() const { return clean_.has_value(); }
  [[nodiscard]] bool has_reports() const { return has_reports_; }

  /// The job's reports, if they have changed since the last call.
  std::optional<core::Reports> take_reports();

  /// The reports of the followed metric that have come since the last call.
  std::vector<search::CurvePoint> take_curve() { return std::exchange(curve_, {}); }

  /// The notes, a recovery, and the latest milestone, count and measurement, that have come since the last
  /// call.
  std::vector<core::Event> take_news(core::JobId job);

  /// For a record that will get no more entries. `silence` is why a job that started has no exit.
  [[nodiscard]] core::Outcome outcome(core::Lost silence, Time now) const;

 private:
  void add_report(const output::Report& report);

  output::Summary summary_;
  std::vector<output::Summary> other_objectives_;
  std::optional<std::string> followed_;
  std::int64_t curve_length_ = 0;
  std::vector<search::CurvePoint> curve_;
  std::optional<std::int64_t> done_;
  std::optional<std::int64_t> total_;
  bool has_reports_ = false;
  bool changed_ = false;

  std::vector<std::string> notes_;
  bool recovered_ = false;
  std::optional<core::Milestone> milestone_;
  output::Count overall_;
  std::optional<core::HostUse> use_;
  std::optional<Bytes> peak_ram_;

  std::optional<pid_t> keeper_;
  std::optional<keeper::StopCause> stopped_;
  std::optional<keeper::StopCause> warned_;
  std::optional<keeper::NotStarted> not_started_;
  std::optional<keeper::Aborted> aborted_;
  std::optional<keeper::Exited> exited_;
  std::optional<keeper::Clean> clean_;
};

}  // namespace gpuherd::exec
