#include "search/methods/ladder.hpp"

#include <algorithm>
#include <cmath>

namespace gpuherd::search {
namespace {

/// Keeps a quotient that should be whole from being rounded to the next number.
constexpr double noise = 1e-6;

}  // namespace

Ladder::Ladder(const BracketOptions& options) : eta_(options.eta) {
  for (double budget = options.max_budget; budget + noise >= options.min_budget; budget /= eta_) {
    budgets_.insert(budgets_.begin(), static_cast<std::int64_t>(budget + noise));
  }
}

int Ladder::level_of(double budget) const {
  const auto within = [&](std::int64_t needed) { return static_cast<double>(needed) <= budget; };
  return std::max(static_cast<int>(std::ranges::count_if(budgets_, within)) - 1, 0);
}

std::size_t Ladder::entrants(int bracket) const {
  return static_cast<std::size_t>(
      std::ceil(levels() * std::pow(eta_, rungs(bracket) - 1) / rungs(bracket) - noise));
}

std::size_t Ladder::places(std::size_t entrants, int rung) const {
  return static_cast<std::size_t>(
      std::max(static_cast<double>(entrants) / std::pow(eta_, rung) + noise, 1.0));
}

}  // namespace gpuherd::search
