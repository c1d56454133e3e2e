#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "search/config.hpp"
#include "search/space/layout.hpp"

namespace gpuherd::search {

/// Walks through a space in the order of NNI's GridSearch. A pass takes every combination of the
/// values so far, with the last dimension fastest. A numeric range starts with its median; the next
/// pass adds its quartiles, the next its eighths, and so on while that gives new values.
class Grid {
 public:
  /// Keeps a reference to `layout`.
  explicit Grid(const Layout& layout);

  /// Nothing after the last pass. Each pass also repeats the points of those before it.
  std::optional<Point> next();

 private:
  /// The values of one dimension so far.
  class Axis {
   public:
    explicit Axis(const Dimension& dimension);

    [[nodiscard]] std::size_t size() const;
    [[nodiscard]] double operator[](std::size_t index) const;

    /// Halves the gaps between quantiles once more. False if there was none left to halve.
    bool refine();

   private:
    const Dimension* dimension_;
    std::vector<double> values_;
    std::set<double> known_;
    std::vector<Interval> gaps_;  ///< Those whose ends have different values.
  };

  bool advance();
  bool start_pass();

  const Layout* layout_;
  std::vector<Axis> axes_;
  std::vector<std::size_t> indices_;
  std::vector<bool> reached_;  ///< Refining an axis that no point has would add passes, and no points.
  std::optional<Point> upcoming_;
};

/// How many trials a grid search has in all. Nothing for another method, or for a space with conditions or
/// real numbers, whose size shows only by walking it.
std::optional<std::int64_t> grid_trials(const Config& config);

}  // namespace gpuherd::search
