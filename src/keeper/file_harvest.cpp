#include "keeper/file_harvest.hpp"

#include <utility>

#include "base/text.hpp"
#include "keeper/record_format.hpp"

namespace gpuherd::keeper {

using Side = output::Claims::Side;

FileHarvest::FileHarvest(const Order& order, const Spool& spool, Recorder& recorder, Pacer* pacer)
    : objective_(order.objective),
      recorder_(recorder),
      pacer_(pacer),
      files_(order.metric_files, objective_),
      claims_(objective_) {
  if (order.clean_up_only) {
    abandoned_ = !restore(spool.live_record(order.key));
  } else {
    recorder_.add_line(old_files_line(files_.set_aside_old()));
    recorder_.flush();
  }
}

/// Fails unless the record tells what was there before the attempt, since any report could then be another's.
Status FileHarvest::restore(const std::string& record) {
  Status restored = failure("the record does not list the old files");
  for (RecordReader reader(record); !reader.at_end();) {
    for (const std::string& line : GPUHERD_TRY(reader.read_lines())) {
      FileEntry entry = parse_file_entry(line);
      if (auto* old = std::get_if<std::vector<OldFile>>(&entry)) {
        files_.restore(std::move(*old));
        restored = {};
      } else if (auto* found = std::get_if<FileReport>(&entry)) {
        files_.restore(*found);
        claims_.sift(found->report, Side::files);
      } else if (auto* printed = std::get_if<output::Report>(&entry)) {
        claims_.sift(*printed, Side::printed);
      }
    }
  }
  return restored;
}

std::size_t FileHarvest::scan(Instant now) {
  const std::size_t bytes = abandoned_ ? 0 : files_.scan(now);
  record();
  return bytes;
}

void FileHarvest::sift(std::vector<output::Report>& printed) {
  for (output::Report& report : std::exchange(printed, {})) {
    if (claims_.sift(report, Side::printed)) printed.push_back(std::move(report));
  }
}

std::string FileHarvest::finish(bool exited) {
  files_.finish(exited && !abandoned_);
  record();
  if (!claims_.printed_objective()) return files_.findings();
  return strfmt("{} It printed {}, which does not count beside metric.file.", files_.findings(),
                printable(objective_.name));
}

void FileHarvest::record() {
  std::vector<FileReport> reports = files_.take_reports();
  for (FileReport& found : reports) {
    if (!claims_.sift(found.report, Side::files)) continue;
    recorder_.add_line(report_line(found));
    if (pacer_ != nullptr) pacer_->tallies().on_report(found.report);
  }
  if (pacer_ != nullptr && !reports.empty()) pacer_->tallies().stamp(pacer_->plausible(files_.written_at()));
  for (std::string& note : files_.take_notes()) recorder_.add(Note{std::move(note)});
}

}  // namespace gpuherd::keeper
