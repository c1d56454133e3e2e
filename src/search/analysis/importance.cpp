#include "search/analysis/importance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/json.hpp"
#include "search/analysis/variance_forest.hpp"
#include "search/random.hpp"
#include "search/space/flat_space.hpp"

namespace gpuherd::search {
namespace {

/// Of a longer sweep, evenly spaced observations are taken, to stay within both.
constexpr std::size_t max_rows = 1'000;
constexpr std::size_t max_params_bytes = 512 << 10;

constexpr std::size_t bins = max_levels / 2;
/// The first trials are spread over the space, whatever the method.
constexpr std::size_t early_rows = 20;

/// One parameter's values, with the rows that have them.
struct Column {
  std::vector<std::pair<std::size_t, double>> numbers;
  std::vector<std::pair<std::size_t, std::size_t>> others;
  std::map<std::string, std::size_t> labels;  ///< Numbers the distinct `others`.

  void add(std::size_t row, const Json& value) {
    if (value.is_number()) {
      numbers.emplace_back(row, value.get<double>());
    } else {
      others.emplace_back(row, labels.try_emplace(json_text(value), labels.size()).first->second);
    }
  }
};

std::vector<Observation> sample_of(std::span<const Observation> all) {
  std::size_t bytes = 0;
  for (const Observation& observation : all) bytes += observation.params.size();
  const std::size_t stride = 1 + std::max((all.size() - 1) / max_rows, bytes / max_params_bytes);
  std::vector<Observation> sample;
  for (std::size_t at = 0; at < all.size(); at += at < early_rows ? 1 : stride) sample.push_back(all[at]);
  return sample;
}

/// Gives the numbers their levels. Listed values are evenly spaced, and weigh as much as a label each.
/// A range weighs as much as one, which its occupied bins divide by what lies nearest to them.
void place_numbers(const FlatParameter& parameter, const Column& column, Factor& factor) {
  std::vector<double> values;
  for (const auto& [row, number] : column.numbers) values.push_back(number);
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  const auto bin_of = [&](double value) {
    const auto rank = static_cast<std::size_t>(std::ranges::lower_bound(values, value) - values.begin());
    if (!parameter.ranged) return rank * bins / values.size();
    // Halved, so that no difference overflows.
    const auto position = [&](double x) { return parameter.log && values[0] > 0 ? std::log(x) : x / 2; };
    const double width = position(values.back()) - position(values[0]);
    const double part = width > 0 ? (position(value) - position(values[0])) / width : 0;
    return std::min(static_cast<std::size_t>(part * bins), bins - 1);
  };

  std::array<bool, bins> occupied{};
  for (const auto& [row, number] : column.numbers)
    occupied[factor.levels[row] = static_cast<std::uint8_t>(bin_of(number))] = true;
  std::vector<double> places;
  std::array<std::uint8_t, bins> level_of{};
  for (std::size_t bin = 0; bin < bins; ++bin) {
    level_of[bin] = static_cast<std::uint8_t>(places.size());
    if (occupied[bin]) places.push_back(static_cast<double>(bin) / bins);
  }
  for (const auto& [row, number] : column.numbers) factor.levels[row] = level_of[factor.levels[row]];

  factor.masses.assign(places.size(), 1);
  if (!parameter.ranged || places.size() < 2) return;
  for (std::size_t at = 0; at < places.size(); ++at) {
    const std::size_t before = at - (at > 0 ? 1 : 0);
    const std::size_t after = std::min(at + 1, places.size() - 1);
    factor.masses[at] = (places[after] - places[before]) / static_cast<double>(after - before);
  }
}

Factor factor_of(const FlatParameter& parameter, const Column& column, std::size_t rows, Random random) {
  constexpr std::uint8_t absent = max_levels;
  Factor factor{.levels = std::vector<std::uint8_t>(rows, absent), .ordered = column.others.empty()};
  place_numbers(parameter, column, factor);
  const std::size_t first = factor.masses.size();
  const std::size_t room = std::min(max_levels - first, column.labels.size());
  for (const auto& [row, label] : column.others)
    factor.levels[row] = static_cast<std::uint8_t>(first + label % room);
  factor.masses.resize(first + room, 1);

  // A trial without the parameter would have done the same with any value of it. Giving it one at random
  // leaves the difference between two branches to the choice that made it.
  std::vector<std::uint8_t> present = factor.levels;
  std::erase(present, absent);
  for (std::uint8_t& level : factor.levels) {
    if (level == absent && !present.empty()) level = present[random.index(present.size())];
  }
  return factor;
}

double quantile_of(std::vector<double> values, double share) {
  const auto nth =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, nth);
  return *nth;
}

/// The losses from 0 to 1, capped so that a few runs that diverged do not hide all else.
std::vector<double> outcomes_of(std::span<const Observation> rows, std::size_t objective) {
  constexpr double cap_factor = 3;
  std::vector<double> outcomes;
  for (const Observation& row : rows) outcomes.push_back(row.losses[objective] / 2);
  const double best = std::ranges::min(outcomes);
  for (double& outcome : outcomes) outcome -= best;
  const auto early_end = outcomes.begin() + static_cast<std::ptrdiff_t>(std::min(early_rows, rows.size()));
  const double usual = std::max(quantile_of(outcomes, 0.9), quantile_of({outcomes.begin(), early_end}, 0.75));
  const double worst = std::ranges::max(outcomes);
  const double cap = usual > 0 ? std::min(cap_factor * usual, worst) : worst;
  for (double& outcome : outcomes) outcome = cap > 0 ? std::min(outcome, cap) / cap : 0;
  return outcomes;
}

/// `names` are those of the first factors. The rest are there to explain what they can.
Importance shares_of(std::span<const std::string> names, const Attribution& attribution, std::size_t rows) {
  // A forest that is fitted to pure noise seldom predicts this well.
  if (attribution.explained < std::max(0.02, 4.0 / static_cast<double>(rows))) return {};
  Importance shares;
  double total = 0;
  for (std::size_t at = 0; at < names.size(); ++at) {
    total += shares.emplace_back(Share{names[at], std::max(attribution.variances[at], 0.0)}).share;
  }
  if (total <= 0) return {};
  for (Share& one : shares) one.share /= total;
  std::ranges::stable_sort(shares, std::ranges::greater(), &Share::share);
  return shares;
}

}  // namespace

std::vector<Importance> importance_of(const Config& config, std::span<const Observation> observations) {
  std::vector<Importance> importance(observations.empty() ? 0 : observations[0].losses.size());
  if (observations.size() < least_results_for_importance) return importance;
  const std::vector<Observation> rows = sample_of(observations);

  FlatSpace space(config);
  std::vector<Column> columns;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Result<Json> params = parse_json(rows[row].params);
    if (!params) continue;
    const std::vector<FlatSpace::Cell> cells = space.read(*params);
    columns.resize(space.parameters().size());
    for (const FlatSpace::Cell& cell : cells) columns[cell.parameter].add(row, *cell.value);
  }

  std::vector<std::string> names;
  std::vector<Factor> factors;
  std::optional<Factor> budget;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    using Origin = FlatParameter::Origin;
    const FlatParameter& parameter = space.parameters()[at];
    Factor factor = factor_of(parameter, columns[at], rows.size(), Random(1, static_cast<int>(at)));
    if (factor.masses.size() < 2 || parameter.origin == Origin::formula) continue;
    if (parameter.origin != Origin::method) {
      names.push_back(parameter.name);
      factors.push_back(std::move(factor));
    } else if (parameter.name == config.brackets.parameter) {
      budget = std::move(factor);
    }
  }
  if (names.size() < 2) return importance;
  // Good points get larger budgets, whose effect would otherwise be put down to their parameters.
  if (budget) factors.push_back(std::move(*budget));

  for (std::size_t objective = 0; objective < importance.size(); ++objective)
    importance[objective] =
        shares_of(names, attribute_variance(factors, outcomes_of(rows, objective)), rows.size());
  return importance;
}

}  // namespace gpuherd::search
