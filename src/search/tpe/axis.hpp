#pragma once

#include <cstddef>
#include <span>

#include "search/space/layout.hpp"

namespace gpuherd::search {

/// A dimension in TPE's coordinates. A number's range is about 1 long, with its centre at 0, so that all
/// are alike and fit a float. A choice's coordinate is the index of its option.
class Axis {
 public:
  /// Keeps a reference to `layout`.
  Axis(const Layout& layout, std::size_t dimension);

  /// The index of the dimension, in the layout and in its points.
  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] bool is_choice() const { return scale_ == nullptr; }
  [[nodiscard]] bool is_discrete() const { return is_discrete_; }

  [[nodiscard]] float coordinate_of(double value) const;
  [[nodiscard]] double value_of(double coordinate) const;

  /// Of a choice: how likely each option is, not normalised.
  [[nodiscard]] std::span<const double> weights() const { return weights_; }

  // The rest is for numbers.

  [[nodiscard]] const Scale& scale() const { return *scale_; }
  [[nodiscard]] Interval extent() const { return extent_; }
  /// Of the broad bell that stands for knowing nothing.
  [[nodiscard]] double prior_deviation() const { return prior_deviation_; }
  /// The length of the step around `coordinate`, or 0 if there are no steps.
  [[nodiscard]] double step_at(double coordinate) const;

 private:
  std::size_t index_;
  std::span<const double> weights_;
  const Scale* scale_ = nullptr;
  bool is_discrete_ = true;
  double origin_ = 0;
  double unit_ = 1;
  double prior_deviation_ = 1;
  Interval extent_;
};

}  // namespace gpuherd::search
