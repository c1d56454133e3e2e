#include "exec/history.hpp"

#include "base/overloaded.hpp"

namespace gpuherd::exec {
namespace {

core::StopCause translate(keeper::StopCause cause) {
  switch (cause) {
    case keeper::StopCause::asked: return core::StopCause::asked;
    case keeper::StopCause::timeout: return core::StopCause::timeout;
    case keeper::StopCause::client_lost: return core::StopCause::client_lost;
  }
  GPUHERD_UNREACHABLE();
}

}  // namespace

void History::add(const keeper::Entry& entry) {
  match(
      entry,  //
      [](const keeper::Placed&) {}, [&](const keeper::Started& started) { keeper_ = started.keeper; },
      [&](const keeper::NotStarted& why) { not_started_ = why; },
      [&](const keeper::Aborted& why) { aborted_ = why; },
      [&](const keeper::Stopping& stopping) { stopped_ = stopping.cause; },
      [&](const keeper::Exited& exited) { exited_ = exited; },
      [&](const keeper::Clean& clean) { clean_ = clean; },
      [&](const output::Report& report) {
        summary_.add(report);
        has_reports_ = changed_ = true;
      },
      [&](const output::Progress& progress) {
        summary_.add(progress);
        done_ = progress.done;
        total_ = progress.total;
        changed_ = true;
      });
}

std::optional<core::Reports> History::take_reports() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  core::Reports reports{.objective = summary_.objective(),
                        .done = done_,
                        .total = total_,
                        .extra_finals = summary_.extra_finals()};
  for (const output::Value& value : summary_.last()) reports.metrics.emplace_back(value.name, value.number);
  return reports;
}

core::Outcome History::outcome(core::Lost silence, Time now) const {
  core::Outcome outcome{.at = exited_ ? exited_->at : now};
  if (clean_) {
    outcome = {.at = clean_->at,
               .leftovers = clean_->leftovers,
               .leftover_name = clean_->leftover_name,
               .telling_line = clean_->telling_line,
               .nearest_lines = clean_->nearest_lines};
  }
  if (stopped_) outcome.stopped = translate(*stopped_);

  if (exited_) {
    outcome.how = core::Exit{exited_->code, exited_->signal};
  } else if (not_started_) {
    outcome.how = core::NotStarted{not_started_->message, not_started_->code};
  } else if (aborted_) {
    outcome.how = core::NeverRan{aborted_->message};
  } else if (keeper_ || silence == core::Lost::record_gone) {
    outcome.how = silence;
  }
  return outcome;
}

}  // namespace gpuherd::exec
