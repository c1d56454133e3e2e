#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "keeper/order.hpp"
#include "keeper/pacer.hpp"
#include "keeper/record_format.hpp"
#include "keeper/recorder.hpp"
#include "keeper/tail.hpp"
#include "output/echoes.hpp"
#include "output/nni_records.hpp"
#include "output/scanner.hpp"

namespace gpuherd::keeper {

class FileHarvest;

/// Moves the reports, progress and milestones in a job's log, NNI metrics and metric files into its record,
/// a piece at a time.
///
/// While the record cannot be written it reads nothing. The files are then the queue, so memory stays
/// bounded and no report is lost.
class Harvest {
 public:
  /// Scanning gives the same reports each time, so it leaves out the first `already` of them.
  Harvest(const Order& order, const Spool& spool, int log, Recorder& recorder, Reported already = {});
  ~Harvest();

  /// For a running job: scans a piece if that is due. Returns when to call it again, which is at once
  /// if there is more, and ever later while the job is silent.
  Instant look(Instant now);

  /// For a job that is over: scans a piece. Returns when to call it again, or nothing if all is read.
  std::optional<Instant> drain(Instant now);

  /// Gives up on the unread part of the metric files, and of the log but for its end.
  void skip_backlog();

  /// The job goes on after a suspension.
  void on_pause();

  /// Records what the last unfinished line holds, and gives `clean` the lines that it quotes. That of a
  /// metric file counts only if the job `exited` in good order.
  void finish(Clean& clean, bool exited);
  [[nodiscard]] bool tells_of_sigkill() const { return scanner_.tells_of_sigkill(); }

 private:
  void scan_afresh();
  std::size_t scan(Instant now);
  void scan_log(const Tail::Piece& piece);
  std::size_t scan_nni();
  void record_findings(bool progress_due);
  void record_reports(const std::vector<output::Report>& reports, Source source, std::int64_t& to_skip);

  const output::Objective& objective_;
  Recorder& recorder_;
  Reported to_skip_;
  std::optional<Pacer> pacer_;

  int log_;
  Tail log_tail_;
  output::Scanner scanner_;
  bool in_skipped_line_ = false;
  bool met_gpu_oom_ = false;  ///< In what earlier scanners read.
  bool recovered_ = false;

  std::string nni_path_;
  Tail nni_tail_;
  output::NniReader nni_reader_;
  std::vector<output::Report> from_nni_;  ///< Not yet recorded.
  output::Echoes echoes_;

  std::unique_ptr<FileHarvest> files_;  ///< Null without `metric.file`.

  Duration interval_;
  Instant next_look_;
  Instant next_progress_;
};

}  // namespace gpuherd::keeper
