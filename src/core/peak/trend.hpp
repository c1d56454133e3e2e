#pragma once

#include <span>
#include <vector>

#include "core/peak/fit.hpp"

namespace gpuherd::core {

/// How the peak follows the inputs. A few runs fit many explanations, and the best alone would be sure of
/// a coincidence, so this keeps the likely ones and weighs them by their posterior probability.
class Trend {
 public:
  struct Forecast {
    double likely = 0;
    double high = 0;  ///< Rarely passed, if any of the explanations is right.
  };

  Trend() = default;
  /// At most `max_inputs` inputs, and at least one peak. Peaks are positive.
  Trend(std::span<const Input> inputs, std::span<const double> peaks);

  /// `point` has a value for each input.
  [[nodiscard]] Forecast at(std::span<const double> point) const;
  /// Whether the peak at `point` passes `size` with at least this chance.
  [[nodiscard]] bool passes(std::span<const double> point, double size, double chance) const;
  /// The chance that the peak depends on an input, and that it falls as that input rises.
  [[nodiscard]] double chance_matters(std::size_t input) const;
  [[nodiscard]] double chance_falls(std::size_t input) const;
  /// The scatter that no input explains, as a share of the peak.
  [[nodiscard]] double noise() const { return noise_; }

 private:
  struct Explanation {
    Hypothesis hypothesis;
    Fit fit;
    double weight;
  };

  std::vector<Explanation> explanations_;
  double unit_ = 1;
  double noise_ = 0;
  double padding_ = 1;
};

}  // namespace gpuherd::core
