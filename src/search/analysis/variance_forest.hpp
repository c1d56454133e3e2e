#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace gpuherd::search {

/// A set of levels is one word.
constexpr std::size_t max_levels = 64;

/// One input of a function, cut into levels.
struct Factor {
  std::vector<std::uint8_t> levels;  ///< For each observation.
  std::vector<double> masses;        ///< For each level, how much of the input's range it stands for.
  bool ordered = false;
};

struct Attribution {
  std::vector<double> variances;  ///< For each factor. Chance scatters that of an idle one around 0.
  double explained = 0;           ///< R² of the forest, on observations that its trees did not see.
};

/// Fits a forest of regression trees, and divides its variance among the factors that the trees split on.
/// As in fANOVA, the variance is taken over the inputs' ranges and not over the observations, which a
/// search crowds around its optimum. The same arguments always give the same answer.
Attribution attribute_variance(std::span<const Factor> factors, std::span<const double> outcomes);

}  // namespace gpuherd::search
