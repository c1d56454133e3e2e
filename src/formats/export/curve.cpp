#include "formats/export/curve.hpp"

#include <cmath>

#include "search/space/space.hpp"

namespace gpuherd::formats {

void CurveBuilder::add(std::optional<double> step, double value) {
  has_steps_ &= step && *step >= last_.step && *step == std::trunc(*step) &&
                *step <= static_cast<double>(search::max_exact_integer);
  const auto is_skipped = [this](const Report& report) { return (report.count - 1) % stride_ != 0; };
  if (last_.count > 0 && !is_skipped(last_)) kept_.push_back(last_);
  last_ = {last_.count + 1, step.value_or(0), value};
  if (kept_.size() < limit_) return;
  stride_ *= 2;
  std::erase_if(kept_, is_skipped);
}

Curve CurveBuilder::curve() const {
  Curve curve;
  const auto put = [&](const Report& report) {
    curve[has_steps_ ? static_cast<std::int64_t>(report.step) : report.count] = report.value;
  };
  for (const Report& report : kept_) put(report);
  if (last_.count > 0) put(last_);
  return curve;
}

Curve mean_of(std::span<const Curve> curves) {
  Curve mean;
  std::map<std::int64_t, int> counts;
  for (const Curve& curve : curves) {
    for (const auto& [step, value] : curve) ++counts[step];
  }
  for (const Curve& curve : curves) {
    for (const auto& [step, value] : curve) mean[step] += value / counts[step];
  }
  return mean;
}

}  // namespace gpuherd::formats
