#include "output/progress_tracker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "output/values.hpp"

namespace gpuherd::output {
namespace {

/// Equality, but for NaN, which here is no news the second time.
bool says_the_same(const Progress& a, const Progress& b) {
  const auto alike = [](const Value& x, const Value& y) {
    return x == y || (x.name == y.name && std::isnan(x.number) && std::isnan(y.number));
  };
  return a.done == b.done && a.total == b.total && std::ranges::equal(a.values, b.values, alike);
}

}  // namespace

void ProgressTracker::on_count(Count count) {
  if (!count.done) return;
  unread_.clear();
  latest_ = {.done = count.done, .total = count.total};
}

void ProgressTracker::on_report(const Report& report) {
  read_unread();
  drop_outdated(latest_.values, report.values);
  drop_outdated(taken_.values, report.values);
}

std::optional<Progress> ProgressTracker::take(std::string_view drawing) {
  read_unread();
  Progress current = reader_.read_redraw(drawing).value_or(latest_);
  if (says_the_same(current, taken_) || current == Progress{}) return std::nullopt;
  taken_ = current;
  return current;
}

void ProgressTracker::read_unread() {
  if (unread_.empty()) return;
  if (std::optional<Progress> progress = reader_.read_redraw(unread_)) latest_ = std::move(*progress);
  unread_.clear();
}

}  // namespace gpuherd::output
