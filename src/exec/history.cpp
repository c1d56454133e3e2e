#include "exec/history.hpp"

#include <algorithm>
#include <utility>

#include "base/overloaded.hpp"
#include "exec/orders.hpp"

namespace gpuherd::exec {
namespace {

core::StopCause translate(keeper::StopCause cause) {
  switch (cause) {
    case keeper::StopCause::asked: return core::StopCause::asked;
    case keeper::StopCause::timeout: return core::StopCause::timeout;
    case keeper::StopCause::client_lost: return core::StopCause::client_lost;
    case keeper::StopCause::memory: return core::StopCause::memory;
  }
  GPUHERD_UNREACHABLE();
}

core::Complaint::Kind translate(output::Complaint::Kind kind) {
  using From = output::Complaint::Kind;
  using To = core::Complaint::Kind;
  switch (kind) {
    case From::gpu_memory: return To::gpu_memory;
    case From::perhaps_gpu_memory: return To::perhaps_gpu_memory;
    case From::host_memory: return To::host_memory;
    case From::shared_memory: return To::shared_memory;
    case From::wrong_device: return To::wrong_device;
  }
  GPUHERD_UNREACHABLE();
}

}  // namespace

History::History(const output::Objective& objective, const core::Criteria& criteria) : summary_(objective) {
  for (const core::MetricSpec& other : criteria.objectives)
    other_objectives_.emplace_back(objective_of(other));
  if (criteria.followed) followed_ = criteria.followed->name;
}

void History::add(const keeper::Entry& entry) {
  match(
      entry,  //
      [](const keeper::Placed&) {}, [&](const keeper::Started& started) { keeper_ = started.keeper; },
      [&](const keeper::NotStarted& why) { not_started_ = why; },
      [&](const keeper::Aborted& why) { aborted_ = why; },
      [&](const keeper::Stopping& stopping) { stopped_ = stopping.cause; },
      [&](const keeper::Warned& warned) {
        // One that has given its final result has no work left to cut short.
        if (!summary_.has_final()) warned_ = warned.cause;
      },
      [&](const keeper::Exited& exited) { exited_ = exited; },
      [&](const keeper::Clean& clean) { clean_ = clean; },
      [&](const keeper::Note& note) { notes_.push_back(note.text); },
      [&](const keeper::Recovered&) { recovered_ = true; },
      [&](const output::Milestone& it) { milestone_ = {it.series, it.count, it.at}; },
      [&](const keeper::Usage& usage) {
        use_ = {usage.ram, usage.cores, usage.busy_processes};
        peak_ram_ = std::max(peak_ram_.value_or(Bytes{}), usage.ram);
      },
      [&](const output::Report& report) { add_report(report); },
      [&](const output::Progress& progress) {
        summary_.add(progress);
        done_ = progress.done;
        total_ = progress.total;
        overall_ = progress.overall.value_or(output::Count{done_, total_});
        changed_ = true;
      });
}

void History::add_report(const output::Report& report) {
  has_reports_ = changed_ = true;
  // A script that ends its loop on SIGTERM goes on to report as if it had trained to the end.
  if (report.final && followed_ && stopped_ == keeper::StopCause::asked && !summary_.has_final()) {
    notes_.emplace_back("It reported a final result after it was stopped, which does not count.");
    return;
  }
  summary_.add(report);
  for (output::Summary& other : other_objectives_) {
    // A final result that is a bare number leaves the other objectives as they were printed.
    if (output::find_value(report.values, other.name())) other.add(report);
  }
  if (!followed_ || summary_.has_final()) return;
  if (const std::optional<double> value = output::find_value(report.values, *followed_)) {
    ++curve_length_;
    curve_.push_back({report.step.value_or(static_cast<double>(curve_length_)), *value});
  }
}

std::optional<core::Reports> History::take_reports() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  core::Reports reports{.objective = summary_.objective(),
                        .done = done_,
                        .total = total_,
                        .extra_finals = summary_.extra_finals(),
                        .final = summary_.has_final(),
                        .followed = curve_length_ > 0};
  for (const output::Summary& other : other_objectives_)
    reports.other_objectives.push_back(other.objective());
  for (const output::Value& value : summary_.last()) reports.metrics.emplace_back(value.name, value.number);
  return reports;
}

std::vector<core::Event> History::take_news(core::JobId job) {
  std::vector<core::Event> news;
  for (std::string& note : std::exchange(notes_, {}))
    news.emplace_back(core::event::Noted{job, std::move(note)});
  if (std::exchange(recovered_, false)) news.emplace_back(core::event::Recovered{job});
  if (milestone_) news.emplace_back(core::event::Progressed{job, *milestone_});
  if (overall_.done && overall_.total)
    news.emplace_back(core::event::Counted{job, *overall_.done, *overall_.total});
  if (use_) news.emplace_back(core::event::Measured{job, *use_});
  milestone_.reset();
  overall_ = {};
  use_.reset();
  return news;
}

core::Outcome History::outcome(core::Lost silence, Time now) const {
  core::Outcome outcome{.at = exited_ ? exited_->at : now};
  if (clean_) {
    outcome = {.at = clean_->at,
               .leftovers = clean_->leftovers,
               .leftover_name = clean_->leftover_name,
               .telling_line = clean_->telling_line,
               .nearest_lines = clean_->nearest_lines,
               .file_findings = clean_->file_findings,
               .met_gpu_oom = clean_->met_gpu_oom,
               .killed_for_ram = clean_->killed_for_ram,
               .peak_ram = clean_->peak_ram,
               .cpu_time = clean_->cpu_time};
    if (clean_->complaint) outcome.complaint = {translate(clean_->complaint->kind), clean_->complaint->line};
  }
  if (!outcome.peak_ram) outcome.peak_ram = peak_ram_;
  // Its exit status cannot tell a job that saved and left from one that finished.
  if (const auto cause = stopped_ ? stopped_ : warned_) outcome.stopped = translate(*cause);
  outcome.warned = warned_.has_value();

  // With both, what exited was the client of an engine that could not start the container.
  if (not_started_) {
    outcome.how = core::NotStarted{not_started_->message, not_started_->code};
  } else if (exited_) {
    outcome.how = core::Exit{exited_->code, exited_->signal};
  } else if (aborted_) {
    outcome.how = core::NeverRan{aborted_->message};
  } else if (keeper_ || silence == core::Lost::record_gone) {
    outcome.how = silence;
  }
  return outcome;
}

}  // namespace gpuherd::exec
