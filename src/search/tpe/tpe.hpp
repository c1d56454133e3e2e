#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "search/mixture.hpp"
#include "search/model.hpp"
#include "search/tpe/axis.hpp"
#include "search/tpe/order.hpp"

namespace gpuherd::search {

/// The multivariate tree-structured Parzen estimator. It fits one density to the best trials and another
/// to the rest, draws candidates from the first, and proposes the one that the first favours most over
/// the second. Each block of the layout is fitted on the trials that reach it, afresh for each proposal.
class Tpe final : public Model {
 public:
  /// Keeps a reference to `layout`.
  Tpe(const Layout& layout, TpeOptions options);

  /// A new trial, which is running. Until it ends it counts as bad, which spreads parallel trials.
  void add(int number, const Point& point) override;

  void tell(int number, const Feedback& feedback) override;

  /// The best candidate that `is_open`, or nothing if none was. Until `startup_trials` have ended, failed
  /// ones among them, it is a random point that keeps the trials spread out.
  std::optional<Point> propose(int number, Random& random, const Filter& is_open) override;

 private:
  /// One attempt at a proposal.
  struct Round {
    std::span<const Place> trials;
    std::size_t favoured_block = 0;  ///< Earlier blocks build only on the trials that reach it.
    double boldness = 1;
  };

  std::optional<Point> spread_out(std::span<const Place> trials, Random& random, const Filter& is_open) const;
  Cloud ranked_candidates(const Round& round, std::size_t block, Random& random) const;
  std::optional<Point> best_open(const Round& round, Random& random, const Filter& is_open) const;

  const Layout* layout_;
  TpeOptions options_;
  std::vector<std::vector<Axis>> axes_;  ///< By block, with numbers before choices.
  std::unordered_map<int, std::size_t> rows_;
  Cloud coordinates_;  ///< A row for each trial, with NaN for the dimensions that it does not reach.
  TrialOrder order_;
};

}  // namespace gpuherd::search
