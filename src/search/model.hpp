#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "search/config.hpp"
#include "search/feedback.hpp"
#include "search/random.hpp"
#include "search/space/layout.hpp"

namespace gpuherd::search {

/// The part of a method that chooses a new point. What it proposes depends only on `random`, the filter,
/// and the trials and feedback that it has: not on the order they came in, nor on earlier proposals.
class Model {
 public:
  /// Whether a point is untried and may fit. It costs microseconds, so ask in order of merit.
  using Filter = std::function<bool(const Point&)>;

  virtual ~Model() = default;

  /// A new trial, which is running. A higher number is a later trial, and inherited ones are below 0.
  virtual void add(int number, const Point& point) = 0;

  /// The last call stands. An unknown number is ignored.
  virtual void tell(int number, const Feedback& feedback) = 0;

  /// A point for trial `number` that passes the filter. Nothing leaves the choice to chance.
  virtual std::optional<Point> propose(int number, Random& random, const Filter& is_open) = 0;
};

/// Null for a method that has none. It keeps a reference to `layout`.
std::unique_ptr<Model> make_model(const Config& config, const Layout& layout);

}  // namespace gpuherd::search
