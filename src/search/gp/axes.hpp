#pragma once

#include <cstddef>
#include <vector>

#include "search/gp/algebra.hpp"
#include "search/random.hpp"
#include "search/space/layout.hpp"

namespace gpuherd::search::gp {

/// A space as the kernel sees it. A *site* has a coordinate for each dimension: a number's position,
/// scaled so that its usual range is 0 to 1, or the index of an option. A dimension that the point does not
/// reach has one fixed coordinate, so that it makes no difference between two such points.
class Axes {
 public:
  /// Keeps a reference to `layout`.
  explicit Axes(const Layout& layout);

  [[nodiscard]] std::size_t size() const { return ranges_.size(); }

  /// The most that a squared difference counts for on each axis. All options are equally far apart.
  [[nodiscard]] const Vector& caps() const { return caps_; }

  [[nodiscard]] Vector site_of(const Point& point) const;
  [[nodiscard]] bool reaches(const Point& point, std::size_t axis) const;

  /// A number anywhere in its usual range, or an option by its weight.
  double draw(std::size_t axis, Random& random) const;

  /// The value of a number at `coordinate`, or the nearest that there is.
  [[nodiscard]] double value_at(std::size_t axis, double coordinate) const;

  /// Whether it is a number whose steps, if any, are so small around `value` that a gradient can guide it.
  [[nodiscard]] bool is_smooth(std::size_t axis, double value) const;

  /// Where a number may go from `coordinate`. A normal one leaves its usual range only a little at a time.
  [[nodiscard]] Interval room_around(std::size_t axis, double coordinate) const;

  /// Values to try in place of `value`: other options, or steps near and far. None for a number without
  /// steps.
  Vector alternatives(std::size_t axis, double value, Random& random) const;

 private:
  [[nodiscard]] const Dimension& dimension(std::size_t axis) const { return layout_->dimensions()[axis]; }
  [[nodiscard]] double coordinate_of(std::size_t axis, double position) const;

  const Layout* layout_;
  std::vector<Interval> ranges_;  ///< The positions at coordinates 0 and 1.
  Vector caps_;
};

}  // namespace gpuherd::search::gp
