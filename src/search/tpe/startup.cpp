#include "search/tpe/startup.hpp"

#include <algorithm>
#include <vector>

namespace gpuherd::search {
namespace {

std::size_t index_of_least(std::span<const double> numbers) {
  return static_cast<std::size_t>(std::ranges::min_element(numbers) - numbers.begin());
}

/// Each count starts with a random fraction, which settles ties.
std::vector<double> empty_counts(std::size_t size, Random& random) {
  std::vector<double> counts(size);
  for (double& count : counts) count = 1 - random.uniform();
  return counts;
}

std::size_t scarcest_option(std::span<const double> weights, std::span<const float> taken, Random& random) {
  std::vector<double> counts = empty_counts(weights.size(), random);
  for (const float option : taken) ++counts[static_cast<std::size_t>(option)];
  for (std::size_t at = 0; at < counts.size(); ++at) counts[at] /= weights[at];
  return index_of_least(counts);
}

std::size_t scarcest_slice(const Axis& axis, std::span<const float> taken, std::size_t slices,
                           Random& random) {
  std::vector<float> borders;
  for (std::size_t at = 1; at < slices; ++at) {
    const double quantile = static_cast<double>(at) / static_cast<double>(slices);
    borders.push_back(axis.coordinate_of(axis.scale().value_at(quantile)));
  }
  std::vector<double> counts = empty_counts(slices, random);
  for (const float coordinate : taken) {
    // A step may span several slices, which then share its trials.
    const auto [from, to] = std::equal_range(borders.begin(), borders.end(), coordinate);
    const std::span<double> spanned(counts.begin() + (from - borders.begin()), to - from + 1);
    for (double& count : spanned) count += 1 / static_cast<double>(spanned.size());
  }
  return index_of_least(counts);
}

}  // namespace

double scarce_value(const Axis& axis, std::span<const float> taken, std::size_t slices, Random& random) {
  if (axis.is_choice()) return static_cast<double>(scarcest_option(axis.weights(), taken, random));
  const auto slice = static_cast<double>(scarcest_slice(axis, taken, slices, random));
  return axis.scale().value_at((slice + random.uniform()) / static_cast<double>(slices));
}

}  // namespace gpuherd::search
