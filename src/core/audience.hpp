#pragma once

#include <set>
#include <utility>

#include "core/job.hpp"
#include "core/news.hpp"

// Who hears which news.

namespace gpuherd::core {

/// All that decides who hears a piece of news.
struct Headline {
  News kind = News::job_submitted;
  std::optional<JobId> job;
  std::optional<SweepId> sweep;  ///< For a trial too.
  std::optional<Finding::Kind> finding;
};

/// What a listener asked for. With no ids, it hears of everything; a sweep's id includes its trials.
struct Interest {
  NewsKinds kinds = NewsKinds::all();
  std::set<JobId> jobs;
  std::set<SweepId> sweeps;

  [[nodiscard]] bool covers(const Headline& headline) const;
};

/// What is worth running the `notify` command for. Trials come in thousands, so unless `every_trial` is set,
/// their sweep speaks for them, but for the first finding of each kind among them.
class NotifyRule {
 public:
  NotifyRule(NewsKinds kinds, bool every_trial) : kinds_(kinds), every_trial_(every_trial) {}

  /// Must be asked of all news, in order.
  bool admits(const Headline& headline);

 private:
  NewsKinds kinds_;
  bool every_trial_;
  std::set<std::pair<SweepId, Finding::Kind>> told_;  ///< For live sweeps.
};

}  // namespace gpuherd::core
