#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpuherd::output {

/// How far back a failure is explained from, at least.
constexpr std::size_t recent_bytes = std::size_t{128} * 1024;
/// How much of each line is kept for that.
constexpr std::size_t max_recent_line_bytes = 1024;
/// How much of a line a verdict quotes.
constexpr std::size_t max_quoted_bytes = 300;

/// The end of a job's output. Keeping it is a copy, whereas judging each line as it came would cost more
/// than finding the reports, for an answer that most jobs never need.
class RecentLines {
 public:
  void add(std::string_view line);

  /// Whole lines, each with its newline.
  std::string_view text() const { return text_; }

  // A place is a count of the bytes added before it.
  std::int64_t end() const { return dropped_ + std::ssize(text_); }
  std::int64_t start_of_last() const { return start_of_last_; }
  /// What is still kept of the text from `place` on.
  std::string_view since(std::int64_t place) const;

 private:
  std::string text_;
  std::int64_t dropped_ = 0;
  std::int64_t start_of_last_ = 0;
};

/// `line` as a verdict quotes it: trimmed, printable and clipped.
std::string quoted_line(std::string_view line);

}  // namespace gpuherd::output
