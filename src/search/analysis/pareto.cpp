#include "search/analysis/pareto.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>

namespace gpuherd::search {
namespace {

/// The front of a growing set of points in a plane: as x rises, y falls.
class Staircase {
 public:
  /// Adds the point, unless an earlier one is as good on both axes.
  bool add(double x, double y) {
    const auto right = steps_.upper_bound(x);
    if (right != steps_.begin() && std::prev(right)->second <= y) return false;
    auto next = std::next(steps_.insert_or_assign(right, x, y));
    while (next != steps_.end() && next->second >= y) next = steps_.erase(next);
    return true;
  }

 private:
  std::map<double, double> steps_;
};

}  // namespace

bool dominates(std::span<const double> one, std::span<const double> other) {
  bool is_better = false;
  for (std::size_t at = 0; at < one.size(); ++at) {
    if (one[at] > other[at]) return false;
    is_better = is_better || one[at] < other[at];
  }
  return is_better;
}

std::vector<std::size_t> pareto_front(std::span<const std::vector<double>> losses) {
  // In lexical order a trial can be dominated only by an earlier one, and the first objective is settled.
  // The staircase settles the next two, so only a fourth calls for comparing trial with trial.
  std::vector<std::size_t> order(losses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t one, std::size_t other) { return losses[one] < losses[other]; });

  std::vector<std::size_t> front;
  Staircase staircase;
  for (const std::size_t index : order) {
    const std::vector<double>& own = losses[index];
    const auto loss = [&](std::size_t objective) { return objective < own.size() ? own[objective] : 0; };
    const auto is_better = [&](std::size_t other) { return dominates(losses[other], own); };
    if (staircase.add(loss(1), loss(2)) || losses[front.back()] == own ||
        (own.size() > 3 && std::ranges::none_of(front, is_better))) {
      front.push_back(index);
    }
  }
  std::ranges::sort(front);
  return front;
}

}  // namespace gpuherd::search
