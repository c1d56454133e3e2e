#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/mixture.hpp"
#include "search/random.hpp"
#include "search/tpe/axis.hpp"
#include "search/tpe/split.hpp"

namespace gpuherd::search {

/// The densities of one block's good and bad trials. Each has a kernel for every trial, weighted by rank,
/// and a broad prior. Along each axis the kernels are as wide as the good trials disagree, so a parameter
/// that matters is settled early and the others stay open.
class Densities {
 public:
  /// Keeps a reference to `axes`, in which numbers come before choices.
  Densities(std::span<const Axis> axes, Split split);

  /// Points near the good trials, on steps where there are any. `boldness`, from 1, widens the draws.
  Cloud draw(std::size_t count, double boldness, Random& random) const;

  /// For each point, how far the good density outweighs the bad one. Higher is better.
  [[nodiscard]] std::vector<float> scores(const Cloud& points) const;

 private:
  /// For a number these are deviations. For a choice they are the chance of a random option.
  struct Widths {
    std::vector<double> good;
    std::vector<double> bad;
    std::vector<double> drawn;
  };

  void fit_number(std::size_t at, double least_deviation);
  void fit_choice(std::size_t at, double least_chance);
  [[nodiscard]] const float* draw_parent(Random& random) const;
  [[nodiscard]] std::vector<float> log_density(const Cloud& points, const Cloud& centres,
                                               std::span<const float> weights, std::span<const double> widths,
                                               double prior_weight) const;

  std::span<const Axis> axes_;
  Split split_;
  std::vector<float> good_weights_;  ///< Their mean is 1.
  std::vector<float> bad_weights_;
  std::vector<double> cumulative_weights_;  ///< Of the good trials, and last the prior.
  Widths widths_;
};

}  // namespace gpuherd::search
