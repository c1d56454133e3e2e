#include "search/gp/axes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gpuherd::search::gp {
namespace {

/// The usual range of a normal number, to each side.
constexpr double usual_deviations = 2.5;
constexpr double widest_smooth_step = 1.0 / 64;
constexpr double furthest_outing = 0.1;
constexpr std::size_t max_options_tried = 32;
/// Each jump along a stepped number is this share of the one before.
constexpr double jump_ratio = 0.6;
constexpr double shortest_jump = 1e-5;

Interval usual_range(const Scale& scale) {
  const double reach = usual_deviations * scale.spread();
  const Interval extent = scale.extent();
  return {std::max(extent.low, scale.centre() - reach), std::min(extent.high, scale.centre() + reach)};
}

Vector other_options(const Vector& weights, double current, Random& random) {
  Vector options;
  const bool all = weights.size() <= max_options_tried;
  for (std::size_t turn = 0; turn < std::min(weights.size(), max_options_tried); ++turn) {
    const std::size_t option = all ? turn : random.index(weights.size());
    if (static_cast<double>(option) != current && weights[option] > 0)
      options.push_back(static_cast<double>(option));
  }
  return options;
}

}  // namespace

Axes::Axes(const Layout& layout) : layout_(&layout) {
  for (const Dimension& dimension : layout.dimensions()) {
    ranges_.push_back(dimension.scale ? usual_range(*dimension.scale) : Interval{});
    caps_.push_back(dimension.scale ? std::numeric_limits<double>::infinity() : 1);
  }
}

double Axes::coordinate_of(std::size_t axis, double position) const {
  const Interval range = ranges_[axis];
  return range.width() > 0 ? (position - range.low) / range.width() : 0.5;
}

bool Axes::reaches(const Point& point, std::size_t axis) const {
  return layout_->reaches(point, dimension(axis).block);
}

Vector Axes::site_of(const Point& point) const {
  Vector site(size());
  for (std::size_t axis = 0; axis < size(); ++axis) {
    const std::optional<Scale>& scale = dimension(axis).scale;
    if (!reaches(point, axis)) {
      site[axis] = scale ? 0.5 : -1;
    } else {
      site[axis] = scale ? coordinate_of(axis, scale->cell_of(point[axis]).middle()) : point[axis];
    }
  }
  return site;
}

double Axes::draw(std::size_t axis, Random& random) const {
  const Dimension& drawn = dimension(axis);
  return drawn.scale ? value_at(axis, random.uniform()) : static_cast<double>(random.weighted(drawn.weights));
}

double Axes::value_at(std::size_t axis, double coordinate) const {
  return dimension(axis).scale->value_of(ranges_[axis].low + coordinate * ranges_[axis].width());
}

bool Axes::is_smooth(std::size_t axis, double value) const {
  const std::optional<Scale>& scale = dimension(axis).scale;
  return scale && scale->cell_of(value).width() < widest_smooth_step * ranges_[axis].width();
}

Interval Axes::room_around(std::size_t axis, double coordinate) const {
  const Interval extent = dimension(axis).scale->extent();
  return {std::max(coordinate_of(axis, extent.low), std::min(0.0, coordinate - furthest_outing)),
          std::min(coordinate_of(axis, extent.high), std::max(1.0, coordinate + furthest_outing))};
}

Vector Axes::alternatives(std::size_t axis, double value, Random& random) const {
  const std::optional<Scale>& scale = dimension(axis).scale;
  if (!scale) return other_options(dimension(axis).weights, value, random);
  const Interval cell = scale->cell_of(value);
  if (cell.width() == 0) return {};
  const double here = coordinate_of(axis, cell.middle());
  const Interval room = room_around(axis, here);
  Vector values;
  for (double jump : {-1.0, 1.0}) {
    for (; std::abs(jump) > shortest_jump; jump *= jump_ratio) {
      const double other = value_at(axis, std::clamp(here + jump, room.low, room.high));
      if (other == value) break;
      if (values.empty() || other != values.back()) values.push_back(other);
    }
  }
  return values;
}

}  // namespace gpuherd::search::gp
