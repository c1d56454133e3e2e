#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "output/complaint.hpp"
#include "output/recent_lines.hpp"
#include "output/report.hpp"

namespace gpuherd::output {

/// Tells the complaint with which a job's output ends from those that it got over, by where the job was
/// last seen at work. Only a full GPU is looked for as the output passes; the rest waits until asked for.
///
/// Not every report shows work. Launchers and wrappers print numbers after a death too (`exitcode: 1`,
/// `elapsed: 3.5`), and a bar draws itself once more as it closes. So a doubtful sign must come twice.
class ComplaintTracker {
 public:
  ComplaintTracker(const RecentLines& recent, const Objective& objective)
      : recent_(recent), objective_(objective) {}

  /// To be called after each line that is added to the recent ones.
  void keep_up() {
    if (recent_.end() - searched_to_ > search_bytes) search();
  }

  /// The last of the recent lines, which gives values or only a step.
  void on_report(std::string_view line, const Report& report);
  /// A frame of a bar, or any other redraw.
  void on_redraw(std::string_view frame);
  /// The job has certainly worked since it wrote all that has been read.
  void on_work() { worked_at_ = recent_.end(); }

  [[nodiscard]] std::optional<Complaint> complaint() const;
  [[nodiscard]] bool met_gpu_oom() const;
  [[nodiscard]] bool tells_of_sigkill() const;

 private:
  static constexpr std::int64_t search_bytes = recent_bytes / 8;

  void search();

  const RecentLines& recent_;
  const Objective& objective_;

  // Places are as RecentLines counts them.
  std::int64_t worked_at_ = 0;
  std::int64_t doubtful_report_at_ = 0;
  std::string doubtful_name_;
  std::optional<std::int64_t> bar_advanced_at_;
  std::optional<std::int64_t> bar_done_;
  std::int64_t redrawn_at_ = 0;
  std::int64_t redraws_ = 0;  ///< At that place.

  std::int64_t searched_to_ = 0;
  std::optional<Complaint> gpu_oom_;  ///< The last before `searched_to_`.
  std::int64_t gpu_oom_at_ = 0;
  std::string buffer_;
};

}  // namespace gpuherd::output
