#include "core/peak/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpuherd::core {
namespace {

struct SlopePrior {
  double mean;
  double deviation;
  double share;  ///< Of the inputs that matter, those that matter in this way.
};

constexpr SlopePrior proportional_slope{1, 0.25, 0.85};
constexpr SlopePrior free_slope{0.4, 0.9, 0.15};
constexpr SlopePrior category_slope{0, 0.5, 1};

double square(double value) { return value * value; }

}  // namespace

Moments::Moments(std::span<const Input> inputs, std::span<const double> peaks, double fixed_share)
    : runs(static_cast<double>(peaks.size())) {
  const std::size_t response = inputs.size() + 1;
  std::array<double, max_inputs + 2> row{};
  for (std::size_t run = 0; run < peaks.size(); ++run) {
    // Noise is a share of the whole peak, so a run that is mostly fixed part says little about the rest.
    const double weight = 1 - fixed_share / peaks[run];
    row[0] = weight;
    for (std::size_t i = 0; i < inputs.size(); ++i) row[i + 1] = weight * inputs[i].values[run];
    row[response] = weight * std::log(peaks[run] - fixed_share);
    for (std::size_t i = 0; i <= response; ++i) {
      for (std::size_t j = 0; j <= i; ++j) sums[i][j] += row[i] * row[j];
    }
  }
}

Fit::Fit(const Hypothesis& hypothesis, std::span<const Input> inputs, const Moments& moments)
    : hypothesis_(hypothesis) {
  const NoiseLevel noise = noise_levels[hypothesis.noise];
  const double precision = 1 / square(noise.deviation);
  const auto& response = moments.sums[inputs.size() + 1];

  Vector ridge{};
  Vector pull{};
  double odds = noise.prior;
  double misfit = precision * response[inputs.size() + 1];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!hypothesis.uses(i)) continue;
    const SlopePrior& prior = !inputs[i].is_amount              ? category_slope
                              : (hypothesis.free >> i & 1) != 0 ? free_slope
                                                                : proportional_slope;
    ridge[size_] = 1 / square(prior.deviation);
    pull[size_] = prior.mean * ridge[size_];
    misfit += prior.mean * pull[size_];
    odds *= prior.share * inputs[i].prior / (1 - inputs[i].prior) / prior.deviation;
    rows_[size_++] = i + 1;
  }

  for (std::size_t i = 0; i < size_; ++i) {
    pull[i] += precision * response[rows_[i]];
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = precision * moments.sums[rows_[i]][rows_[j]];
      for (std::size_t k = 0; k < j; ++k) rest -= factor_[i][k] * factor_[j][k];
      factor_[i][j] = j < i ? rest / factor_[j][j] : std::sqrt(std::max(rest, 0.0) + ridge[i]);
    }
    odds /= factor_[i][i];
  }
  projection_ = whitened(pull);
  for (const double part : projection_) misfit -= square(part);
  score_ = std::log(odds) - moments.runs * std::log(noise.deviation) - misfit / 2;
}

LogNormal Fit::predict(std::span<const double> point) const {
  Vector terms{1};
  for (std::size_t i = 1; i < size_; ++i) terms[i] = point[rows_[i] - 1];
  terms = whitened(terms);
  const double growing = std::inner_product(terms.begin(), terms.end(), projection_.begin(), 0.0);
  const double doubt = std::sqrt(std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0));

  const auto whole = [&](double part) {
    constexpr double max_exponent = 100;
    return std::log(fixed_shares[hypothesis_.fixed] +
                    std::exp(std::clamp(part, -max_exponent, max_exponent)));
  };
  // The fixed part skews the distribution. Bounds come from its upper tail, so that is where it is matched.
  const double spread = (whole(growing + 2 * doubt) - whole(growing)) / 2;
  return {whole(growing), std::hypot(spread, noise_levels[hypothesis_.noise].deviation)};
}

double Fit::slope(std::size_t input) const {
  Vector unit{};
  for (std::size_t i = 1; i < size_; ++i) unit[i] = rows_[i] == input + 1 ? 1 : 0;
  unit = whitened(unit);
  return std::inner_product(unit.begin(), unit.end(), projection_.begin(), 0.0);
}

Fit::Vector Fit::whitened(Vector vector) const {
  for (std::size_t i = 0; i < size_; ++i) {
    for (std::size_t j = 0; j < i; ++j) vector[i] -= factor_[i][j] * vector[j];
    vector[i] /= factor_[i][i];
  }
  return vector;
}

}  // namespace gpuherd::core
