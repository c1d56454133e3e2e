#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "output/bar.hpp"
#include "output/line_reader.hpp"
#include "output/report.hpp"

namespace gpuherd::output {

/// Keeps a job's latest progress. A redraw is read only when it is needed, so most never are.
class ProgressTracker {
 public:
  explicit ProgressTracker(const LineReader& reader) : reader_(reader) {}

  void on_redraw(std::string_view frame) { unread_ = frame; }
  void on_count(Count count);
  /// Progress is taken after reports, so it must not bring back a value that a report has replaced.
  void on_report(const Report& report);

  /// The latest progress, if it has changed. `drawing` is a redraw that may not be complete, or empty.
  std::optional<Progress> take(std::string_view drawing);

 private:
  void read_unread();

  const LineReader& reader_;
  std::string unread_;
  Progress latest_;
  Progress taken_;
};

}  // namespace gpuherd::output
