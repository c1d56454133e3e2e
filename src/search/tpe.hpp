#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "search/config.hpp"
#include "search/layout.hpp"
#include "search/mixture.hpp"
#include "search/model.hpp"

namespace gpuherd::search {

/// The multivariate tree-structured Parzen estimator. It fits one density to the best tenth of the
/// trials and another to the rest, draws candidates from the first, and proposes the one that the first
/// favours most over the second. Each block of the layout is fitted on the trials that reach it.
class Tpe final : public Model {
 public:
  /// Keeps a reference to `layout`.
  Tpe(const Layout& layout, TpeOptions options);

  /// A new trial, which is running. Until it ends it counts as bad, which spreads parallel trials.
  void add(int number, const Point& point) override;

  /// A trial with no loss is left out of both densities. One with an infinite loss is never good.
  void tell(int number, const Feedback& feedback) override;

  /// The best candidate that `is_untried`. Nothing if none was, or if too few trials have a result yet.
  std::optional<Point> propose(int number, Random& random, const Filter& is_untried) override;

 private:
  struct Trial {
    std::size_t row = 0;
    std::vector<bool> reaches;  ///< By block.
    bool running = true;
    std::optional<double> loss;
  };
  /// Oldest first.
  struct Split {
    std::vector<const Trial*> good;
    std::vector<const Trial*> bad;
  };
  /// Values for the dimensions of one block, most promising first.
  using Ranking = std::vector<std::vector<double>>;

  [[nodiscard]] std::optional<Split> split() const;
  [[nodiscard]] Mixture fit(const std::vector<const Trial*>& trials, std::size_t block) const;
  Ranking rank_candidates(const Split& split, std::size_t block, Random& random) const;
  std::optional<Point> best_untried(const Split& split, Random& random, const Filter& is_untried) const;

  const Layout* layout_;
  TpeOptions options_;
  std::map<int, Trial> trials_;
  std::vector<Column> columns_;
};

}  // namespace gpuherd::search
