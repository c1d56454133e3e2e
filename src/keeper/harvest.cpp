#include "keeper/harvest.hpp"

#include <fcntl.h>

#include <algorithm>
#include <string_view>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace gpuherd::keeper {
namespace {

// Polling, because an account has only 128 inotify instances and a busy log would wake us for every line.
constexpr Duration first_interval = 50ms;
constexpr Duration busy_interval = 200ms;
constexpr Duration idle_interval = 2s;

/// A bar can redraw for weeks, and the record keeps every entry.
constexpr Duration progress_interval = 1s;

constexpr off_t bytes_kept_when_skipping = off_t{64} << 10;

}  // namespace

Harvest::Harvest(const Order& order, const Spool& spool, int log, Recorder& recorder, Reported already)
    : objective_(order.objective),
      recorder_(recorder),
      to_skip_(already),
      log_(log),
      scanner_(objective_),
      nni_path_(order.nni_metrics.empty() ? "" : spool.job_folder(order.key.job) + '/' + order.nni_metrics),
      nni_reader_(objective_.name),
      interval_(first_interval),
      next_look_(steady_now() + first_interval) {}

Instant Harvest::look(Instant now) {
  if (now < next_look_) return next_look_;
  if (!recorder_.flush()) return next_look_ = now + Recorder::retry_interval;

  const std::size_t bytes = scan_log() + scan_nni();
  const bool progress_due = now >= next_progress_;
  if (progress_due && bytes > 0) next_progress_ = now + progress_interval;
  record_findings(progress_due);

  interval_ = std::min(2 * interval_, bytes > 0 ? busy_interval : idle_interval);
  return next_look_ = bytes >= Tail::max_piece_bytes ? now : now + interval_;
}

std::optional<Instant> Harvest::drain(Instant now) {
  if (!recorder_.flush()) return now + Recorder::retry_interval;
  if (scan_log() + scan_nni() == 0) return std::nullopt;
  record_findings(/*progress_due=*/false);
  return now;
}

void Harvest::skip_backlog() {
  if (!log_tail_.skip_to_last(log_, bytes_kept_when_skipping)) return;
  // Half a line on either side of the gap could read as a value that the job never wrote.
  scanner_ = output::Scanner(objective_);
  in_skipped_line_ = true;
}

void Harvest::finish(Clean& clean) {
  scanner_.finish();
  record_findings(/*progress_due=*/true);
  clean.telling_line = scanner_.telling_line();
  clean.nearest_lines = scanner_.nearest_lines();
}

std::size_t Harvest::scan_log() {
  const Tail::Piece piece = log_tail_.read(log_);
  if (piece.rewound) {
    scanner_ = output::Scanner(objective_);
    recorder_.add_line(rewound_line(Source::log));
  }
  std::string_view bytes = piece.bytes;
  if (in_skipped_line_) {
    bytes.remove_prefix(std::min(bytes.find_first_of("\r\n"), bytes.size()));
    in_skipped_line_ = bytes.empty();
  }
  if (!bytes.empty()) scanner_.feed(bytes);
  return piece.bytes.size();
}

std::size_t Harvest::scan_nni() {
  if (nni_path_.empty()) return 0;
  // Opened each time, since a trial that clears its output folder makes the file anew.
  const Result<Fd> file = open_file(nni_path_, O_RDONLY | O_NONBLOCK);
  if (!file) return 0;
  const Tail::Piece piece = nni_tail_.read(file->get());
  if (piece.rewound) {
    nni_reader_ = output::NniReader(objective_.name);
    recorder_.add_line(rewound_line(Source::nni));
  }
  nni_reader_.feed(piece.bytes);
  return piece.bytes.size();
}

void Harvest::record_findings(bool progress_due) {
  const std::vector<output::Report> from_log = scanner_.take_reports();
  const std::vector<output::Report> from_nni = nni_reader_.take_reports();
  // A bar goes ahead of the reports found with it, so that its values never replace theirs as the last.
  if (progress_due || !from_log.empty() || !from_nni.empty()) {
    const std::optional<output::Progress> progress = scanner_.take_progress();
    if (progress && to_skip_.log == 0) recorder_.add(*progress);
  }
  record_reports(from_log, Source::log, to_skip_.log);
  record_reports(from_nni, Source::nni, to_skip_.nni);
}

void Harvest::record_reports(const std::vector<output::Report>& reports, Source source,
                             std::int64_t& to_skip) {
  for (const output::Report& report : reports) {
    if (to_skip > 0) {
      --to_skip;
    } else {
      recorder_.add_line(report_line(report, source));
    }
  }
}

}  // namespace gpuherd::keeper
