#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "core/news.hpp"
#include "core/resources.hpp"
#include "core/sweep.hpp"

namespace gpuherd::core {

struct JobNews {
  News kind = News::job_submitted;
  std::size_t finding = 0;  ///< For `job_finding`: which of the job's.

  bool operator==(const JobNews&) const = default;
};

/// Decides what is news in each state that a job, sweep or card is seen in, so that each thing is told once.
/// It remembers a few numbers for whatever is unfinished.
class Chronicle {
 public:
  /// All that has happened to these so far is old: an earlier daemon told it, or it preceded a `retry`.
  void resume(const Job& job);
  void resume(const Sweep& sweep);

  /// In the order that they happened. A trial is submitted by being drawn; for other jobs, the caller knows.
  std::vector<JobNews> note(const Job& job);
  std::optional<News> note(const Sweep& sweep);
  /// A card's first reading is no news, since an earlier daemon may have told of its failure.
  std::optional<News> note(const CardReading& card);

 private:
  struct Told {
    int starts = 0;
    int ends = 0;
    std::size_t findings = 0;
  };

  std::unordered_map<JobId, Told> jobs_;
  JobId last_trial_{};
  std::map<SweepId, SweepState> sweeps_;
  std::map<Label, bool> has_failed_;
};

/// When it happened, which for what a daemon finds at its start may be long before `now`.
Time time_of(JobNews news, const Job& job, Time now);

/// One printable line, which never starts with a dash.
std::string summary_of(JobNews news, const Job& job);
std::string summary_of(News news, const Sweep& sweep);
std::string summary_of(News news, const CardReading& card);

}  // namespace gpuherd::core
