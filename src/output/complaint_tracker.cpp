#include "output/complaint_tracker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "output/bar.hpp"
#include "output/diagnostics.hpp"
#include "output/syntax.hpp"
#include "output/terminal_codes.hpp"

namespace gpuherd::output {
namespace {

/// No traceback or summary of errors is longer. A job that wrote this much more has carried on.
constexpr std::int64_t max_aftermath_bytes = std::int64_t{4} << 20;

/// After a line this many redraws are read, and then one in this many, so that a flood of them stays cheap.
constexpr std::int64_t redraw_sample = 64;

bool is_fraction(const Value& value) { return value.number != std::trunc(value.number); }

bool raises_own_exception(std::string_view lines) {
  bool raises = false;
  for_each_line(lines, [&](std::string_view line) {
    const std::string_view type = leading_type(without_rank(line));
    raises = raises || (is_exception_name(type) && !only_relays(type));
  });
  return raises;
}

}  // namespace

void ComplaintTracker::on_report(std::string_view line, const Report& report) {
  // Weights & Biases prints the last values once more as a job exits.
  if (line.starts_with("wandb:")) return;
  const auto is_metric = [&](const Value& value) {
    const std::string_view name = value.name;
    return name == objective_.name || name.ends_with("loss") || name.ends_with("acc") ||
           name.ends_with("accuracy");
  };
  const bool has_fraction = std::ranges::any_of(report.values, is_fraction);
  const std::int64_t at = recent_.start_of_last();
  if (std::ranges::any_of(report.values, is_metric) || (report.step && has_fraction)) {
    worked_at_ = at;
  } else if (report.step || has_fraction) {
    const std::string_view name = report.values.empty() ? std::string_view() : report.values.front().name;
    if (name == doubtful_name_) worked_at_ = std::max(worked_at_, doubtful_report_at_);
    doubtful_name_ = name;
    doubtful_report_at_ = at;
  }
}

void ComplaintTracker::on_redraw(std::string_view frame) {
  if (worked_at_ == recent_.end()) return;
  if (std::exchange(redrawn_at_, recent_.end()) != recent_.end()) redraws_ = 0;
  if (++redraws_ > redraw_sample && redraws_ % redraw_sample != 0) return;
  const std::string_view line = plain_text(frame, buffer_);
  const std::optional<Bar> bar = find_bar(line);
  const std::optional<std::int64_t> done = (bar ? bar->count : find_count(line)).done;
  if (!done) return;
  const std::optional<std::int64_t> before = std::exchange(bar_done_, done);
  if (!before || done <= before) return;
  worked_at_ = std::max(worked_at_, bar_advanced_at_.value_or(0));
  bar_advanced_at_ = recent_.end();
}

void ComplaintTracker::search() {
  const std::string_view lines = recent_.since(searched_to_);
  if (const std::string_view line = last_gpu_oom(lines); !line.empty()) {
    gpu_oom_ = Complaint{Complaint::Kind::gpu_memory, quoted_line(without_rank(line))};
    gpu_oom_at_ = searched_to_ + (line.data() - lines.data());
  }
  searched_to_ = recent_.end();
}

std::optional<Complaint> ComplaintTracker::complaint() const {
  std::int64_t from = worked_at_;
  // One doubtful report is enough if the job went on to die of something else.
  if (doubtful_report_at_ > from && raises_own_exception(recent_.since(doubtful_report_at_)))
    from = doubtful_report_at_;
  std::optional<Complaint> last = last_complaint(recent_.since(from));
  if (last && last->kind != Complaint::Kind::perhaps_gpu_memory) return last;
  const bool stands = gpu_oom_ && gpu_oom_at_ >= from && recent_.end() - gpu_oom_at_ < max_aftermath_bytes;
  return stands ? gpu_oom_ : last;
}

bool ComplaintTracker::met_gpu_oom() const {
  return gpu_oom_ || !last_gpu_oom(recent_.since(searched_to_)).empty();
}

bool ComplaintTracker::tells_of_sigkill() const {
  return output::tells_of_sigkill(recent_.since(worked_at_));
}

}  // namespace gpuherd::output
