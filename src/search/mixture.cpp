#include "search/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "search/gaussian.hpp"

namespace gpuherd::search {
namespace {

constexpr std::size_t fully_weighted_trials = 25;
/// The narrowest kernel, as a fraction of the scale's spread, is one over this.
constexpr std::size_t max_sharpness = 100;

/// The newest trials and the prior count fully. Older trials fade in a straight line.
std::vector<double> component_weights(std::size_t trials) {
  std::vector<double> weights(trials + 1, 1.0);
  const std::size_t faded = trials - std::min(trials, fully_weighted_trials);
  for (std::size_t at = 0; at < faded; ++at) {
    const double along = at == 0 ? 0 : static_cast<double>(at) / static_cast<double>(faded - 1);
    weights[at] = std::lerp(1 / static_cast<double>(trials), 1.0, along);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

/// The larger gap to a neighbour. A centre with no neighbour at all measures to the ends instead.
double widest_gap(std::span<const Centre> centres, std::size_t at, Interval extent) {
  const double position = centres[at].position;
  if (centres.size() == 1) return std::max(position - extent.low, extent.high - position);
  const double below = at == 0 ? 0 : position - centres[at - 1].position;
  const double above = at + 1 == centres.size() ? 0 : centres[at + 1].position - position;
  return std::max(below, above);
}

double log_sum_exp(std::span<const double> terms) {
  // A term this far below the largest is lost in rounding, and most are.
  constexpr double negligible = -37;
  const double largest = *std::ranges::max_element(terms);
  double sum = 0;
  for (const double term : terms) {
    if (term - largest > negligible) sum += std::exp(term - largest);
  }
  return largest + std::log(sum);
}

}  // namespace

// A trial's kernel gives each option a weight of 1, and its own option as much again as there are components.

ChoiceKernels::ChoiceKernels(std::size_t options, std::span<const Centre> centres)
    : options_(options), option_of_(centres.size()) {
  for (const auto& [position, component] : centres)
    option_of_[component] = static_cast<std::size_t>(position);
}

double ChoiceKernels::draw(std::size_t component, Random& random) const {
  const std::size_t bonus = component < option_of_.size() ? option_of_.size() + 1 : 0;
  const std::size_t drawn = random.index(options_ + bonus);
  return static_cast<double>(drawn < options_ ? drawn : option_of_[component]);
}

void ChoiceKernels::add_log_densities(double value, std::span<double> sums) const {
  const auto option = static_cast<std::size_t>(value);
  const auto bonus = static_cast<double>(option_of_.size() + 1);
  const double other = -std::log(static_cast<double>(options_) + bonus);
  const double own = other + std::log(1 + bonus);
  for (std::size_t at = 0; at < option_of_.size(); ++at) sums[at] += option_of_[at] == option ? own : other;
  sums.back() -= std::log(static_cast<double>(options_));
}

NumberKernels::NumberKernels(const Scale& scale, std::span<const Centre> centres)
    : scale_(&scale), kernel_of_(centres.size() + 1) {
  const double widest = scale.spread();
  const double narrowest = widest / static_cast<double>(std::min(max_sharpness, centres.size() + 2));
  for (std::size_t at = 0; at < centres.size(); ++at) {
    const double deviation = std::clamp(widest_gap(centres, at, scale.extent()), narrowest, widest);
    assign(centres[at].component, centres[at].position, deviation);
  }
  assign(centres.size(), scale.centre(), widest);
}

void NumberKernels::assign(std::size_t component, double mean, double deviation) {
  const double precision = 1 / deviation;
  if (kernels_.empty() || kernels_.back().mean != mean || kernels_.back().precision != precision) {
    const double from = (scale_->extent().low - mean) * precision;
    const double to = (scale_->extent().high - mean) * precision;
    const bool is_whole = from < -8 && to > 8;
    const double log_mass = is_whole ? 0 : std::log(gaussian_mass(from, to));
    kernels_.push_back({mean, precision, log_mass, std::log(precision) - log_mass});
  }
  kernel_of_[component] = static_cast<std::uint32_t>(kernels_.size() - 1);
}

double NumberKernels::draw(std::size_t component, Random& random) const {
  // The mean is inside and no kernel is wider than the scale, so at least a third of the draws are kept.
  const Kernel& kernel = kernels_[kernel_of_[component]];
  for (;;) {
    const double position = kernel.mean + random.normal() / kernel.precision;
    if (position >= scale_->extent().low && position <= scale_->extent().high)
      return scale_->value_of(position);
  }
}

void NumberKernels::add_log_densities(double value, std::span<double> sums) const {
  const Interval cell = scale_->cell_of(value);
  std::vector<double> logs(kernels_.size());
  // Over a cell far narrower than any kernel, mass is density times a width that all kernels share.
  if (cell.width() < scale_->spread() / (10 * max_sharpness)) {
    std::ranges::transform(kernels_, logs.begin(), [middle = cell.middle()](const Kernel& kernel) {
      const double z = (middle - kernel.mean) * kernel.precision;
      return kernel.log_peak - z * z / 2;
    });
  } else {
    std::ranges::transform(kernels_, logs.begin(), [cell](const Kernel& kernel) {
      const double from = (cell.low - kernel.mean) * kernel.precision;
      const double to = (cell.high - kernel.mean) * kernel.precision;
      return std::log(gaussian_mass(from, to)) - kernel.log_mass;
    });
  }
  for (std::size_t at = 0; at < sums.size(); ++at) sums[at] += logs[kernel_of_[at]];
}

Mixture::Mixture(const Layout& layout, const Block& block, std::span<const Column> columns,
                 std::span<const std::size_t> rows, std::size_t row_count)
    : weights_(component_weights(rows.size())), log_weights_(weights_.size()) {
  std::ranges::transform(weights_, log_weights_.begin(), [](double weight) { return std::log(weight); });

  constexpr std::size_t left_out = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> component_of(row_count, left_out);
  for (std::size_t component = 0; component < rows.size(); ++component)
    component_of[rows[component]] = component;

  std::vector<Centre> centres;
  for (const std::size_t at : block.dimensions) {
    centres.clear();
    for (const Observation& seen : columns[at]) {
      if (component_of[seen.row] != left_out) centres.push_back({seen.position, component_of[seen.row]});
    }
    const Dimension& dimension = layout.dimensions()[at];
    if (dimension.scale) {
      kernels_.emplace_back(NumberKernels(*dimension.scale, centres));
    } else {
      kernels_.emplace_back(ChoiceKernels(dimension.weights.size(), centres));
    }
  }
}

std::vector<double> Mixture::draw(Random& random) const {
  const std::size_t component = random.weighted(weights_);
  std::vector<double> values;
  values.reserve(kernels_.size());
  for (const auto& along : kernels_) {
    values.push_back(std::visit([&](const auto& kernels) { return kernels.draw(component, random); }, along));
  }
  return values;
}

double Mixture::log_density(std::span<const double> values) const {
  std::vector<double> sums = log_weights_;
  for (std::size_t at = 0; at < kernels_.size(); ++at) {
    std::visit([&](const auto& kernels) { kernels.add_log_densities(values[at], sums); }, kernels_[at]);
  }
  return log_sum_exp(sums);
}

}  // namespace gpuherd::search
