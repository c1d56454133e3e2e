#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// One explanation of the peaks, `fixed + exp(slopes · inputs)`, fitted by Bayesian linear regression.
// Inputs are logarithms, so this is a fixed part (context, weights) plus a product of powers.

namespace gpuherd::core {

/// Something about each run that may bear on its peak.
struct Input {
  std::vector<double> values;  ///< The logarithm of an amount, or 0 and 1 for a category.
  bool is_amount = false;
  double prior = 0;  ///< The chance that it matters, before any peak is seen.
};

constexpr std::size_t max_inputs = 24;
constexpr std::size_t max_slopes = 10;

/// The fixed part, as a share of the smallest peak.
constexpr std::array<double, 8> fixed_shares{0.0, 0.2, 0.35, 0.5, 0.65, 0.78, 0.88, 0.96};

/// The standard deviation of a peak's logarithm about the trend.
struct NoiseLevel {
  double deviation;
  double prior;
};
constexpr std::array<NoiseLevel, 5> noise_levels{
    {{0.02, 0.8}, {0.04, 0.17}, {0.09, 0.028}, {0.2, 0.001}, {0.4, 0.001}}};

struct Hypothesis {
  std::uint32_t proportional = 0;  ///< A bit for each input whose slope is near 1, as a batch size's is.
  std::uint32_t free = 0;          ///< A bit for each input with some other slope.
  std::size_t fixed = 0;           ///< An index into `fixed_shares`.
  std::size_t noise = 0;           ///< An index into `noise_levels`.

  [[nodiscard]] bool uses(std::size_t input) const { return ((proportional | free) >> input & 1) != 0; }
};

/// The sums over all runs that a fit needs, so that its cost does not depend on their number.
struct Moments {
  /// `peaks` are in units of the smallest.
  Moments(std::span<const Input> inputs, std::span<const double> peaks, double fixed_share);

  /// The lower triangle of products among the constant 1, the inputs and the response, in that order.
  std::array<std::array<double, max_inputs + 2>, max_inputs + 2> sums{};
  double runs = 0;
};

/// A normal distribution over the logarithm of a peak.
struct LogNormal {
  double mean = 0;
  double deviation = 0;
};

class Fit {
 public:
  /// `moments` are those for the hypothesis's fixed share. It may use at most `max_slopes` inputs.
  Fit(const Hypothesis& hypothesis, std::span<const Input> inputs, const Moments& moments);

  /// The logarithm of its posterior probability, up to a constant.
  [[nodiscard]] double score() const { return score_; }
  [[nodiscard]] LogNormal predict(std::span<const double> point) const;
  [[nodiscard]] double slope(std::size_t input) const;

 private:
  using Vector = std::array<double, max_slopes + 1>;

  [[nodiscard]] Vector whitened(Vector vector) const;

  Hypothesis hypothesis_;
  std::size_t size_ = 1;
  std::array<std::size_t, max_slopes + 1> rows_{};  ///< Each term's row in the moments.
  std::array<Vector, max_slopes + 1> factor_;       ///< The Cholesky factor of the posterior's precision.
  Vector projection_{};
  double score_ = 0;
};

}  // namespace gpuherd::core
