#pragma once

#include "search/methods/history.hpp"

namespace gpuherd::search {

/// Annealing, after hyperopt. It draws near one of the best trials, in a neighbourhood that starts as wide
/// as the space. That shrinks as results come in, for each block of the layout by those that reach it.
class Anneal final : public History {
 public:
  using History::History;

  std::optional<Point> propose(int number, Random& random, const Filter& is_open) override;
};

}  // namespace gpuherd::search
