#include "search/scale.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "search/gaussian.hpp"

namespace gpuherd::search {
namespace {

/// Unlike std::clamp, it is defined for the broken intervals that `check_range` has yet to refuse.
double nearest_in(Interval interval, double number) {
  return std::min(std::max(number, interval.low), interval.high);
}

}  // namespace

double stepped(double start, double size, double count) {
  const double way = size * count;
  const double value = start + way;
  if (std::trunc(start) == start && std::trunc(size) == size) return value;
  // The noise is in the sixteenth digit of the larger term, and the sum may be far smaller than that.
  const double larger = std::max(std::abs(start), std::abs(way));
  if (larger == 0 || !std::isfinite(larger)) return value;
  const int decimals = std::max(0, 14 - static_cast<int>(std::floor(std::log10(larger))));
  return parse_real(strfmt("{:.{}f}", value, decimals)).value_or(value) +
         0.0;  // The sum turns -0.0 into 0.0.
}

Scale::Scale(const Integers& range)
    : step_(Step{.size = 1, .clip = true, .integer = true}),
      bounds_{static_cast<double>(range.low), static_cast<double>(range.high)},
      uniform_{bounds_.low - 0.5, bounds_.high + 0.5} {
  measure();
}

Scale::Scale(const Uniform& range)
    : log_(range.log),
      step_(range.step),
      bounds_{range.low, range.high},
      uniform_{position_of(range.low), position_of(range.high)} {
  measure();
}

Scale::Scale(const Normal& range) : log_(range.log), step_(range.step), normal_(range) { measure(); }

void Scale::measure() {
  drawn_ = {position_at(margin), position_at(1 - margin)};
  extent_ = normal_ ? drawn_ : uniform_;
  if (!step_) return;
  // A cell around 0 has no lower end on a logarithmic line.
  const double lowest = whole_cell_of(value_at(0)).low;
  if (!log_ || std::isfinite(lowest)) extent_.low = std::min(extent_.low, lowest);
  extent_.high = std::max(extent_.high, whole_cell_of(value_at(1)).high);
}

double Scale::position_at(double quantile) const {
  if (normal_) return normal_->mu + normal_->sigma * gaussian_quantile(quantile);
  return uniform_.low + quantile * uniform_.width();
}

double Scale::position_of(double number) const { return log_ ? std::log(std::max(number, 0.0)) : number; }

double Scale::value_at(double quantile) const {
  return value_of(position_at(std::clamp(quantile, margin, 1 - margin)));
}

double Scale::value_of(double position) const {
  position = nearest_in(drawn_, position);
  double value = log_ ? std::exp(position) : position;
  if (step_) value = stepped(0, step_->size, std::nearbyint(value / step_->size));
  const bool bounded = !normal_ && (!step_ || step_->clip);
  return bounded && std::isfinite(value) ? nearest_in(bounds_, value) : value;
}

Interval Scale::whole_cell_of(double value) const {
  if (!step_) return {position_of(value), position_of(value)};
  const double count = std::nearbyint(value / step_->size);
  return {position_of((count - 0.5) * step_->size), position_of((count + 0.5) * step_->size)};
}

Interval Scale::cell_of(double value) const {
  const Interval cell = whole_cell_of(value);
  return {nearest_in(extent_, cell.low), nearest_in(extent_, cell.high)};
}

bool Scale::contains(double value) const {
  if (!normal_ && value >= bounds_.low && value <= bounds_.high) return true;
  return value >= value_at(0) && value <= value_at(1);
}

std::string Scale::text(double value) const {
  return gives_integers() ? std::to_string(static_cast<std::int64_t>(value)) : real_text(value);
}

}  // namespace gpuherd::search
