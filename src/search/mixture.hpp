#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "search/layout.hpp"
#include "search/random.hpp"

// The density that TPE fits to a set of trials, with the bandwidths and weights of Optuna 5.

namespace gpuherd::search {

/// Where one trial lies along one dimension: its position on the scale, or the index of its option.
struct Observation {
  double position = 0;
  int number = 0;       ///< The trial's. It settles ties, so the order of arrival plays no part.
  std::size_t row = 0;  ///< The trial's place in order of arrival.

  auto operator<=>(const Observation&) const = default;
};

/// The observations of one dimension, sorted.
using Column = std::vector<Observation>;

/// One component's position along one dimension.
struct Centre {
  double position = 0;
  std::size_t component = 0;
};

/// For each component, a distribution over the options of a choice. The prior comes last.
class ChoiceKernels {
 public:
  ChoiceKernels(std::size_t options, std::span<const Centre> centres);

  double draw(std::size_t component, Random& random) const;
  void add_log_densities(double value, std::span<double> sums) const;

 private:
  std::size_t options_;
  std::vector<std::size_t> option_of_;
};

/// For each component, a Gaussian that is cut off at the ends of a scale. The prior comes last.
class NumberKernels {
 public:
  /// `centres` are sorted by position.
  NumberKernels(const Scale& scale, std::span<const Centre> centres);

  double draw(std::size_t component, Random& random) const;
  void add_log_densities(double value, std::span<double> sums) const;

 private:
  struct Kernel {
    double mean = 0;
    double precision = 1;  ///< 1 / deviation.
    double log_mass = 0;   ///< Of the part inside the scale.
    double log_peak = 0;
  };

  void assign(std::size_t component, double mean, double deviation);

  const Scale* scale_;
  std::vector<Kernel> kernels_;  ///< Distinct ones: a stepped scale has few, however many trials there are.
  std::vector<std::uint32_t> kernel_of_;
};

/// A weighted sum of components over the dimensions of one block: one for each trial, and a broad prior.
/// A component is a product of kernels, so the mixture keeps what goes well with what.
class Mixture {
 public:
  /// `columns` has one entry for each dimension of `layout`. `rows` are the trials to fit, oldest first,
  /// all of which reach `block`; each is below `row_count`.
  Mixture(const Layout& layout, const Block& block, std::span<const Column> columns,
          std::span<const std::size_t> rows, std::size_t row_count);

  /// A value for each dimension of the block.
  std::vector<double> draw(Random& random) const;

  /// Up to a term that depends on `values` alone, and so cancels between two mixtures.
  [[nodiscard]] double log_density(std::span<const double> values) const;

 private:
  std::vector<double> weights_;
  std::vector<double> log_weights_;
  std::vector<std::variant<ChoiceKernels, NumberKernels>> kernels_;
};

}  // namespace gpuherd::search
