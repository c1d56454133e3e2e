#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "output/report.hpp"

namespace gpuherd::output {

/// Finds reports, progress and telling lines in what a job writes. docs/metrics.md gives the rules.
///
/// Any bytes may be fed. Apart from the reports not yet taken, its memory is bounded.
class Scanner {
 public:
  /// Nearly free, unless the objective has a regex. One that does not compile matches nothing.
  explicit Scanner(const Objective& objective);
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

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace gpuherd::output
