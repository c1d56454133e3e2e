#include "output/scanner.hpp"

#include <utility>

#include "output/bar.hpp"
#include "output/bar_tracker.hpp"
#include "output/complaint_tracker.hpp"
#include "output/frames.hpp"
#include "output/line_reader.hpp"
#include "output/nearest_lines.hpp"
#include "output/progress_tracker.hpp"
#include "output/recent_lines.hpp"
#include "output/syntax.hpp"
#include "output/tallies.hpp"
#include "output/telling_line.hpp"
#include "output/terminal_codes.hpp"

namespace gpuherd::output {

class Scanner::Reader {
 public:
  Reader(const Objective& objective, Tallies* tallies) : lines_(objective), tallies_(tallies) {}

  void feed(std::string_view bytes) {
    while (const std::optional<Frame> frame = frames_.take(bytes)) {
      if (frame->ends_line && !frame->text.ends_with(cursor_up)) {
        on_line_end(frame->text);
      } else {
        on_redraw(frame->text);
      }
      redrawing_ = !frame->ends_line;
    }
    // A bar's latest frame is not ended until the next is drawn.
    if (tallies_ != nullptr && redrawing_) tally(frames_.unfinished());
  }

  void finish() {
    feed("\n");
    emit(bars_.release());
  }

  std::vector<Report> take_reports() { return std::exchange(reports_, {}); }

  std::optional<Progress> take_progress() { return progress_.take(redrawing_ ? frames_.unfinished() : ""); }

  const Objective& objective() const { return lines_.objective(); }

  ComplaintTracker& complaints() { return complaints_; }

  /// The last lines, with one that has no newline yet.
  std::string recent_text() const {
    std::string buffer;
    RecentLines recent = recent_;
    recent.add(plain_text(frames_.unfinished(), buffer));
    return std::string(recent.text());
  }

 private:
  void on_redraw(std::string_view frame) {
    if (frame.empty()) return;
    emit(bars_.on_redraw(frame));
    const std::string_view shown = skip_spaces(frame);
    const bool wipes = shown.empty() || shown.starts_with(cursor_up);
    if (!wipes) on_drawn(frame);
  }

  void on_drawn(std::string_view frame) {
    progress_.on_redraw(frame);
    complaints_.on_redraw(frame);
    if (tallies_ != nullptr) tally(frame);
  }

  void tally(std::string_view frame) {
    std::string buffer;
    if (const std::optional<Bar> bar = find_bar(plain_text(frame, buffer))) {
      tallies_->on_bar(bar->description, bar->count);
    } else if (const std::optional<Progress> progress = lines_.read_redraw(frame)) {
      tallies_->on_bar("", {progress->done, progress->total});
    }
  }

  void keep(std::string_view line) {
    recent_.add(line);
    complaints_.keep_up();
  }

  void on_line_end(std::string_view frame) {
    const std::string_view line = plain_text(frame, buffer_);
    const std::optional<Bar> bar = find_bar(line);
    if (!bar) return on_line(line, redrawing_);

    const std::string_view printed = skip_spaces(line.substr(bar->text.size()));
    if (printed.empty()) {
      emit(bars_.on_closed_bar(frame, bar->count));
      on_drawn(frame);
      keep(line);
    } else {  // `print` wrote against a bar that is still open.
      on_redraw(frame);
      on_line(printed, false);
    }
  }

  void on_line(std::string_view line, bool redrawn) {
    if (skip_spaces(line).empty()) return;
    emit(bars_.on_line());
    Fields fields = lines_.read_line(line, recent_.text());
    keep(line);

    const Count step = step_count(fields);
    if (fields.values.empty() || step.total) progress_.on_step(step, !fields.values.empty());
    if (redrawn) progress_.on_count(find_count(line));
    if (fields.values.empty() && !fields.step) return;
    Report report = as_report(std::move(fields));
    if (tallies_ != nullptr) tallies_->on_report(report);
    complaints_.on_report(line, report);
    if (report.values.empty()) return;
    bars_.on_report(report);
    emit(std::move(report));
  }

  void emit(std::optional<Report> report) {
    if (!report) return;
    progress_.on_report(*report);
    reports_.push_back(std::move(*report));
  }

  FrameSplitter frames_;
  LineReader lines_;
  BarTracker bars_{lines_};
  ProgressTracker progress_{lines_};
  RecentLines recent_;
  ComplaintTracker complaints_{recent_, lines_.objective()};
  Tallies* tallies_;
  std::vector<Report> reports_;
  /// The next frame is drawn over another.
  bool redrawing_ = false;
  std::string buffer_;
};

Scanner::Scanner(const Objective& objective, Tallies* tallies)
    : reader_(std::make_unique<Reader>(objective, tallies)) {}
Scanner::Scanner(Scanner&&) noexcept = default;
Scanner& Scanner::operator=(Scanner&&) noexcept = default;
Scanner::~Scanner() = default;

void Scanner::feed(std::string_view bytes) { reader_->feed(bytes); }

void Scanner::finish() { reader_->finish(); }

std::vector<Report> Scanner::take_reports() { return reader_->take_reports(); }

std::optional<Progress> Scanner::take_progress() { return reader_->take_progress(); }

std::string Scanner::telling_line() const { return find_telling_line(reader_->recent_text()); }

std::vector<std::string> Scanner::nearest_lines() const {
  return find_nearest_lines(reader_->recent_text(), reader_->objective().name);
}

void Scanner::on_other_report() { reader_->complaints().on_work(); }

std::optional<Complaint> Scanner::complaint() const { return reader_->complaints().complaint(); }

bool Scanner::met_gpu_oom() const { return reader_->complaints().met_gpu_oom(); }

bool Scanner::tells_of_sigkill() const { return reader_->complaints().tells_of_sigkill(); }

}  // namespace gpuherd::output
