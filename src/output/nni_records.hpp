#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "output/report.hpp"

namespace gpuherd::output {

/// Reads `.nni/metrics`, to which the `nni` package appends a record for each result: `ME`, six digits
/// of length, and that many bytes of JSON ending in a newline.
///
/// A number is the objective's value. A dictionary's numbers are all metrics, and its `default` serves
/// as the objective unless it has the objective's own name. A final result is a report even if it has no
/// usable number. A record from gpuherd's own module may have a `step`. Whatever is not a record is skipped.
class NniReader {
 public:
  /// With an empty name, the objective is called `default`.
  explicit NniReader(std::string objective_name);

  /// The next bytes of the file. Part of a record is kept until the rest comes: two megabytes at most.
  void feed(std::string_view bytes);
  /// The reports found since the last call, in order.
  std::vector<Report> take_reports();

 private:
  void read_line(std::string_view line);

  std::string objective_name_;
  std::string unread_;
  std::vector<Report> reports_;
};

}  // namespace gpuherd::output
