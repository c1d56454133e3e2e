#include "daemon/usage_log.hpp"

#include <fcntl.h>

#include "api/chart_views.hpp"
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "daemon/engine.hpp"
#include "daemon/sideline.hpp"
#include "keeper/record.hpp"

namespace gpuherd::daemon {
namespace {

using namespace core;

/// A stretch lasts this part of the attempt's age, so an hour takes 500 lines and a month 1,200.
constexpr int stretches_in_age = 100;
constexpr Duration shortest_stretch = 500ms;

constexpr std::array columns{"at", "vram_bytes", "share_bytes", "utilization"};

}  // namespace

void UsageLog::read() {
  const Machine& machine = engine_.scheduler().machine();
  last_reading_ = steady_now();
  if (machine.driver().state != DriverState::ok) return;
  const Time now = wall_now();
  for (const Card& card : machine.resources().cards) cards_.add(*card.reading, now);
  for (const JobId id : machine.jobs()) follow(*engine_.scheduler().job(id), now);
}

void UsageLog::follow(const Job& job, Time now) {
  const Attempt& attempt = job.attempts.back();
  const std::optional<Bytes> held = engine_.scheduler().machine().use_of(job.id);
  // Until a job opens its card there is nothing to draw, and short ones get no file at all.
  if (attempt.gpus.empty() || (held <= Bytes{} && !stretches_.contains(job.id))) return;
  Stretch& stretch = stretches_.try_emplace(job.id, Stretch{{number(job.id), job.attempt()}}).first->second;
  stretch.activity.add(held, engine_.scheduler().utilization_of(job.id));
  stretch.share = attempt.gpus[0].reserved;
  stretch.is_empty = false;
  const Duration length = std::max(shortest_stretch, (now - attempt.started_at) / stretches_in_age);
  if (std::chrono::abs(now - stretch.activity.at) >= length) write(stretch, now);
}

void UsageLog::saved(const Job& job) {
  const auto found = stretches_.find(job.id);
  if (found == stretches_.end() || job.state == JobState::running) return;
  if (!found->second.is_empty) write(found->second, wall_now());
  stretches_.erase(found);
}

void UsageLog::write(Stretch& stretch, Time now) {
  const Json line{api::seconds_view(now), or_null(stretch.activity.memory), stretch.share,
                  or_null(stretch.activity.utilization())};
  // Nothing depends on a chart, so a full disk only leaves a gap in it.
  writer_.post([path = engine_.spool().usage(stretch.key), text = json_text(line) + "\n"] {
    if (const Result<Fd> file = open_file(path, O_WRONLY | O_CREAT | O_APPEND))
      (void)write_all(file->get(), text);
  });
  stretch.activity = {now};
  stretch.is_empty = true;
}

Json usage_view(const keeper::Spool& spool, keeper::AttemptKey key) {
  Json view;
  for (const char* column : columns) view[column] = Json::array();
  keeper::RecordReader reader(spool.usage(key));
  while (!reader.at_end()) {
    const Result<std::vector<std::string>> lines = reader.read_lines();
    if (!lines) break;
    for (const std::string& line : *lines) {
      const Result<Json> cells = parse_json(line);
      if (!cells || !cells->is_array() || cells->size() < columns.size()) continue;
      for (std::size_t at = 0; const char* column : columns) view[column].push_back(cells->at(at++));
    }
  }
  return view;
}

}  // namespace gpuherd::daemon
