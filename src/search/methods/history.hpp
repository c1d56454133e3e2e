#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "search/model.hpp"

namespace gpuherd::search {

/// The trials of a model that derives each point from a good one, and its sense of where trials go wrong.
class History : public Model {
 public:
  /// Keeps a reference to `layout`.
  explicit History(const Layout& layout) : layout_(&layout) {}

  void add(int number, const Point& point) final;
  void tell(int number, const Feedback& feedback) final;

 protected:
  struct Trial {
    Point point;
    /// For each dimension, the option, or the position in breadths of the scale. NaN if it is not reached.
    std::vector<double> places;
    std::optional<Feedback> feedback;
  };
  /// Gives a candidate. The boldness starts at 1, and rises while candidates are turned down.
  using Candidates = std::function<Point(int boldness)>;

  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] std::size_t size() const { return trials_.size(); }

  /// Of the newest `count` trials that have a result, the best first.
  std::vector<const Trial*> ranked(std::size_t count, Random& random) const;

  /// An open candidate. The more of the trials near one went wrong, the likelier it is passed over.
  std::optional<Point> choose(const Candidates& candidates, Random& random, const Filter& is_open) const;

 private:
  [[nodiscard]] std::vector<double> places_of(const Point& point) const;
  [[nodiscard]] double risk_at(const Point& point) const;

  const Layout* layout_;
  std::map<int, Trial> trials_;
  int mishaps_ = 0;
};

}  // namespace gpuherd::search
