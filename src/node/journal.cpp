#include "node/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "exec/mail_format.hpp"
#include "keeper/record_format.hpp"

namespace gpuherd::node {
namespace {

/// Figures that merely move are written once in a hundredth of the attempt's age, so that a month takes
/// about a thousand lines.
bool is_due(Time last, Time began, Time now) {
  return std::chrono::abs(now - last) >= std::max<Duration>(500ms, (now - began) / 100);
}

/// A network file system writes a file back whenever a descriptor of it is closed. Others do nothing.
void write_back(const Fd& file) { Fd(::dup(file.get())).reset(); }

}  // namespace

Result<Journal> Journal::create(const keeper::Spool& spool, keeper::AttemptKey key,
                                const keeper::Placed& placed, const std::string& node) {
  GPUHERD_TRY(make_folders(spool.shelf(key.job)));
  Fd record = GPUHERD_TRY(open_file(spool.record(key), O_RDWR | O_APPEND | O_CREAT | O_TRUNC));
  const Status begun = write_all(record.get(), entry_line(placed) + exec::node_line(exec::Arrived{node}));
  if (!begun) return system_failure("cannot write " + spool.record(key), begun.error().system_code);
  write_back(record);
  return Journal(spool, key, placed, std::move(record));
}

Journal::Journal(const keeper::Spool& spool, keeper::AttemptKey key, const keeper::Placed& placed, Fd record)
    : log_path_(spool.log(key)),
      usage_path_(spool.usage(key)),
      began_(placed.at),
      share_(placed.gpus.empty() ? Bytes{} : placed.gpus[0].reserved),
      record_(std::move(record)) {}

void Journal::note(const core::Sightings& seen, std::optional<Bytes> held) {
  const Time now = wall_now();
  if (!stretch_ && held > Bytes{}) stretch_.emplace();
  if (stretch_) {
    stretch_->add(held, seen.utilization);
    if (is_due(stretch_->at, began_, now)) chart(now);
  }

  const bool is_grave =
      seen.findings != written_.findings || seen.fault != written_.fault || seen.offence != written_.offence;
  const bool has_moved = seen.peak != written_.peak || seen.utilization != written_.utilization;
  if (!is_grave && !(has_moved && is_due(written_at_, began_, now))) return;
  if (!write_all(record_.get(), exec::node_line(seen))) return;
  written_ = seen;
  written_at_ = now;
}

/// Nothing depends on a chart, so a failure only leaves a gap in it.
void Journal::chart(Time now) {
  const double seconds = std::chrono::duration<double>(now.time_since_epoch()).count();
  const Json line{seconds, or_null(stretch_->memory), share_, or_null(stretch_->utilization())};
  if (const Result<Fd> file = open_file(usage_path_, O_WRONLY | O_CREAT | O_APPEND))
    (void)write_all(file->get(), json_text(line) + '\n');
  stretch_ = core::Activity{now};
}

void Journal::push() {
  if (!log_) {
    if (Result<Fd> log = open_file(log_path_, O_WRONLY | O_APPEND | O_NONBLOCK)) log_ = *std::move(log);
  }
  // The log first, so that whoever learns of the end finds all the output.
  if (log_) write_back(log_);
  write_back(record_);
}

Status Journal::close(const core::Sightings& seen, bool evicted) {
  if (stretch_ && stretch_->memory) chart(wall_now());
  char last = '\n';
  const bool torn =
      ::pread(record_.get(), &last, 1, ::lseek(record_.get(), 0, SEEK_END) - 1) == 1 && last != '\n';
  GPUHERD_TRY(
      write_all(record_.get(), strfmt("{}{}{}", torn ? keeper::torn_line_ending : "", exec::node_line(seen),
                                      exec::node_line(exec::Closed{evicted}))));
  push();
  return {};
}

}  // namespace gpuherd::node
