#include "keeper/harvest.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "keeper/file_harvest.hpp"

namespace gpuherd::keeper {
namespace {

// Polling, because an account has only 128 inotify instances and a busy log would wake us for every line.
constexpr Duration first_interval = 50ms;
constexpr Duration busy_interval = 200ms;
constexpr Duration idle_interval = 2s;
/// What a flood writes during a pause may have to be scanned after the job's end, while its card waits.
constexpr Duration flood_interval = 10ms;

/// A bar can redraw for weeks, and the record keeps every entry.
constexpr Duration progress_interval = 1s;

constexpr off_t bytes_kept_when_skipping = off_t{64} << 10;

}  // namespace

Harvest::Harvest(const Order& order, const Spool& spool, int log, Recorder& recorder, Reported already)
    : objective_(order.objective),
      recorder_(recorder),
      to_skip_(already),
      pacer_(order.paced ? std::make_optional<Pacer>(recorder) : std::nullopt),
      log_(log),
      scanner_(objective_, pacer_ ? &pacer_->tallies() : nullptr),
      nni_path_(order.nni_metrics.empty() ? "" : spool.job_folder(order.key.job) + '/' + order.nni_metrics),
      nni_reader_(objective_.name),
      echoes_(objective_.name),
      interval_(first_interval),
      next_look_(steady_now() + (pacer_ ? milestone_interval({}) : first_interval)) {
  if (!order.metric_files.empty())
    files_ = std::make_unique<FileHarvest>(order, spool, recorder, pacer_ ? &*pacer_ : nullptr);
}

Harvest::~Harvest() = default;

Instant Harvest::look(Instant now) {
  if (now < next_look_) return next_look_;
  if (!recorder_.flush()) return next_look_ = now + Recorder::retry_interval;

  const std::size_t bytes = scan(now);
  const bool progress_due = now >= next_progress_;
  if (progress_due && bytes > 0)
    next_progress_ = now + std::max(progress_interval, pacer_ ? pacer_->interval(now) : Duration{});
  record_findings(progress_due);
  if (bytes > 0 && !recovered_ && scanner_.met_gpu_oom() && !scanner_.complaint()) {
    recovered_ = true;
    recorder_.add(Recovered{});
  }

  interval_ = std::min(2 * interval_, bytes > 0 ? busy_interval : idle_interval);
  if (bytes >= Tail::max_piece_bytes) {
    interval_ = flood_interval;
    return next_look_ = now;
  }
  if (!pacer_) return next_look_ = now + interval_;
  pacer_->on_caught_up(now);
  return next_look_ = now + std::min(interval_, pacer_->interval(now));
}

std::optional<Instant> Harvest::drain(Instant now) {
  if (!recorder_.flush()) return now + Recorder::retry_interval;
  if (files_) files_->on_job_over();
  if (scan(now) == 0) return std::nullopt;
  record_findings(/*progress_due=*/false);
  return now;
}

void Harvest::skip_backlog() {
  if (files_) files_->abandon();
  if (!log_tail_.skip_to_last(log_, bytes_kept_when_skipping)) return;
  // Half a line on either side of the gap could read as a value that the job never wrote.
  scan_afresh();
  in_skipped_line_ = true;
}

void Harvest::on_pause() {
  if (pacer_) pacer_->on_pause();
}

void Harvest::finish(Clean& clean, bool exited) {
  scanner_.finish();
  echoes_.finish();
  record_findings(/*progress_due=*/true);
  if (files_) clean.file_findings = files_->finish(exited);
  clean.telling_line = scanner_.telling_line();
  clean.nearest_lines = scanner_.nearest_lines();
  clean.complaint = scanner_.complaint();
  clean.met_gpu_oom = met_gpu_oom_ || scanner_.met_gpu_oom();
}

void Harvest::scan_afresh() {
  met_gpu_oom_ = met_gpu_oom_ || scanner_.met_gpu_oom();
  scanner_ = output::Scanner(objective_, pacer_ ? &pacer_->tallies() : nullptr);
}

/// The log is read before NNI's file but scanned after it. A result that is found is then later than all
/// that the scanner has been fed, or the last reading would have found it.
std::size_t Harvest::scan(Instant now) {
  const Tail::Piece piece = log_tail_.read(log_);
  const std::size_t file_bytes = files_ ? files_->scan(now) : 0;
  const std::size_t nni_bytes = scan_nni();
  scan_log(piece);
  return piece.bytes.size() + nni_bytes + file_bytes;
}

void Harvest::scan_log(const Tail::Piece& piece) {
  if (piece.rewound) {
    scan_afresh();
    recorder_.add_line(rewound_line(Source::log));
  }
  std::string_view bytes = piece.bytes;
  if (in_skipped_line_) {
    bytes.remove_prefix(std::min(bytes.find_first_of("\r\n"), bytes.size()));
    in_skipped_line_ = bytes.empty();
  }
  if (bytes.empty()) return;
  const Time written = pacer_ ? pacer_->time_of_writing(log_) : Time();
  scanner_.feed(bytes);
  if (pacer_) pacer_->tallies().stamp(written);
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
  if (!piece.bytes.empty()) echoes_.on_library_in_use();
  nni_reader_.feed(piece.bytes);
  from_nni_ = nni_reader_.take_reports();
  for (output::Report& report : from_nni_) {
    const std::optional<double> step = output::find_value(report.values, objective_.step);
    if (step && std::isfinite(*step)) report.step = step;
    if (report.final) continue;
    scanner_.on_other_report();
    if (pacer_) pacer_->tallies().on_result();
  }
  if (pacer_) pacer_->tallies().stamp(pacer_->time_of_writing(file->get()));
  return piece.bytes.size();
}

void Harvest::record_findings(bool progress_due) {
  std::vector<output::Report> from_nni = std::exchange(from_nni_, {});
  std::vector<output::Report> from_log = echoes_.sift(scanner_.take_reports(), from_nni);
  if (files_) {
    files_->sift(from_log);
    files_->sift(from_nni);
  }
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
