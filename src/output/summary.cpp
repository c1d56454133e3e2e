#include "output/summary.hpp"

#include <cmath>

#include "output/values.hpp"

namespace gpuherd::output {
namespace {

bool beats(double number, std::optional<double> best, bool maximize) {
  return std::isfinite(number) && (!best || (maximize ? number > *best : number < *best));
}

}  // namespace

Summary::Summary(const Objective& objective) : objective_(objective) {}

void Summary::add(const Report& report) {
  if (report.final && has_final_) {
    ++extra_finals_;
    return;
  }
  remember(report.values);
  if (has_final_) return;

  has_final_ = report.final;
  const std::optional<double> number = find_value(report.values, objective_.name);
  if (report.final || (number && (objective_.use_last || beats(*number, result_, objective_.maximize)))) {
    result_ = number;
  }
}

void Summary::add(const Progress& progress) { remember(progress.values); }

std::optional<double> Summary::objective() const {
  return result_ && std::isfinite(*result_) ? result_ : std::nullopt;
}

void Summary::remember(const std::vector<Value>& values) {
  for (const Value& value : values) {
    if (same_name(value.name, objective_.name)) {
      if (!has_final_) set_declared(last_, objective_.name, value.number);
    } else if (const std::string* other = find_other(objective_, value.name)) {
      set_declared(last_, *other, value.number);
    } else {
      set_value(last_, value.name, value.number, max_summary_values);
    }
  }
}

}  // namespace gpuherd::output
