#include "output/scanner.hpp"

#include <utility>

#include "output/bar.hpp"
#include "output/bar_tracker.hpp"
#include "output/frames.hpp"
#include "output/line_reader.hpp"
#include "output/nearest_lines.hpp"
#include "output/progress_tracker.hpp"
#include "output/recent_lines.hpp"
#include "output/syntax.hpp"
#include "output/telling_line.hpp"
#include "output/terminal_codes.hpp"

namespace gpuherd::output {

class Scanner::Reader {
 public:
  explicit Reader(const Objective& objective) : lines_(objective) {}

  void feed(std::string_view bytes) {
    while (const std::optional<Frame> frame = frames_.take(bytes)) {
      if (frame->ends_line && !frame->text.ends_with(cursor_up)) {
        on_line_end(frame->text);
      } else {
        on_redraw(frame->text);
      }
      redrawing_ = !frame->ends_line;
    }
  }

  void finish() {
    feed("\n");
    emit(bars_.release());
  }

  std::vector<Report> take_reports() { return std::exchange(reports_, {}); }

  std::optional<Progress> take_progress() { return progress_.take(redrawing_ ? frames_.unfinished() : ""); }

  const Objective& objective() const { return lines_.objective(); }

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
    if (!wipes) progress_.on_redraw(frame);
  }

  void on_line_end(std::string_view frame) {
    const std::string_view line = plain_text(frame, buffer_);
    const std::optional<Bar> bar = find_bar(line);
    if (!bar) return on_line(line, redrawing_);

    const std::string_view printed = skip_spaces(line.substr(bar->text.size()));
    if (printed.empty()) {
      emit(bars_.on_closed_bar(frame, bar->count));
      progress_.on_redraw(frame);
      recent_.add(line);
    } else {  // `print` wrote against a bar that is still open.
      on_redraw(frame);
      on_line(printed, false);
    }
  }

  void on_line(std::string_view line, bool redrawn) {
    if (skip_spaces(line).empty()) return;
    emit(bars_.on_line());
    Fields fields = lines_.read_line(line, recent_.text());
    recent_.add(line);

    const Count step = step_count(fields);
    if (fields.values.empty() || step.total) progress_.on_count(step);
    if (redrawn) progress_.on_count(find_count(line));
    if (fields.values.empty()) return;
    Report report = as_report(std::move(fields));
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
  std::vector<Report> reports_;
  /// The next frame is drawn over another.
  bool redrawing_ = false;
  std::string buffer_;
};

Scanner::Scanner(const Objective& objective) : reader_(std::make_unique<Reader>(objective)) {}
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

}  // namespace gpuherd::output
