#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "keeper/metric_files.hpp"
#include "keeper/order.hpp"
#include "keeper/pacer.hpp"
#include "keeper/recorder.hpp"
#include "output/claims.hpp"

namespace gpuherd::keeper {

/// The part of a Harvest that moves the reports in a trial's metric files into its record.
class FileHarvest {
 public:
  /// The job has yet to start, unless the order is for a clean-up. `pacer` may be null.
  FileHarvest(const Order& order, const Spool& spool, Recorder& recorder, Pacer* pacer);

  /// Records the reports of about a piece, and returns its size.
  std::size_t scan(Instant now);
  void on_job_over() { files_.on_job_over(); }
  /// Gives up on what is unread.
  void abandon() { abandoned_ = true; }

  /// Takes out of reports that the job printed what its files give.
  void sift(std::vector<output::Report>& printed);

  /// Records what unfinished last rows hold, if the job `exited` in good order. Returns the files' findings.
  std::string finish(bool exited);

 private:
  Status restore(const std::string& record);
  void record();

  const output::Objective& objective_;
  Recorder& recorder_;
  Pacer* pacer_;
  MetricFiles files_;
  output::Claims claims_;
  bool abandoned_ = false;
};

}  // namespace gpuherd::keeper
