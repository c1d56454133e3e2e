#pragma once

#include "search/methods/history.hpp"

namespace gpuherd::search {

/// Regularised evolution (Real et al., 2019). The population is the newest trials with a result, so even
/// the best one dies of age. A child is the best of a random quarter of them, with one parameter changed.
class Evolution final : public History {
 public:
  Evolution(const Layout& layout, EvolutionOptions options) : History(layout), options_(options) {}

  std::optional<Point> propose(int number, Random& random, const Filter& is_open) override;

 private:
  void mutate(Point& point, Random& random) const;

  EvolutionOptions options_;
};

}  // namespace gpuherd::search
