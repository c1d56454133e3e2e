#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "output/complaint.hpp"
#include "output/report.hpp"

namespace gpuherd::output {

class Tallies;

/// Finds reports, progress and telling lines in what a job writes. docs/metrics.md gives the rules.
///
/// Any bytes may be fed. Apart from the reports not yet taken, its memory is bounded.
class Scanner {
 public:
  /// Nearly free, unless the objective has a regex. One that does not compile matches nothing.
  /// With `tallies` it counts the job's steps there, for which it must read every redraw.
  explicit Scanner(const Objective& objective, Tallies* tallies = nullptr);
  Scanner(Scanner&&) noexcept;
  Scanner& operator=(Scanner&&) noexcept;
  ~Scanner();

  /// The next bytes of output. However they are cut into pieces, the reports are the same.
  void feed(std::string_view bytes);
  /// The output has ended, so a last line with no newline counts.
  void finish();

  /// The reports found since the last call, in order.
  std::vector<Report> take_reports();
  /// The latest progress, if it has changed since the last call.
  std::optional<Progress> take_progress();

  /// The line that best explains a failure, printable and clipped; empty if nothing was written.
  std::string telling_line() const;
  /// Up to three lines that came nearest to reporting the objective, in the order written.
  std::vector<std::string> nearest_lines() const;

  /// The job has reported by another way, after it wrote all that has been fed.
  void on_other_report();

  // These are for output that has been finished.
  /// The complaint with which it ends, as opposed to one after which the job carried on.
  std::optional<Complaint> complaint() const;
  bool met_gpu_oom() const;
  /// Whether it ends with word of a process that died by SIGKILL.
  bool tells_of_sigkill() const;

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace gpuherd::output
