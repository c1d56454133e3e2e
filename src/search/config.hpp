#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/result.hpp"
#include "search/space/space.hpp"

namespace gpuherd::search {

enum class Method {
  tpe,
  random,
  grid,
  batch,  ///< The space is one choice, and each option in turn is a trial's whole set of parameters.
  gp,
  quasi_random,
  evolution,
  anneal,
  hyperband,  ///< Random points, in brackets of rising budgets.
  bohb,       ///< The same with points from TPE.
  pbt,
};

std::string_view to_string(Method method);
std::optional<Method> parse_method(std::string_view name);

struct TpeOptions {
  int startup_trials = 10;           ///< Trials are drawn at random until this many have a result.
  int candidates = 24;               ///< Points drawn and compared for each proposal.
  std::optional<double> good_share;  ///< Of the trials, above 0 and below 1. Unset: the method's own rule.

  bool operator==(const TpeOptions&) const = default;
};

constexpr int max_tpe_candidates = 1'000;

struct GpOptions {
  enum class Utility { expected_improvement, confidence_bound, chance_of_improvement };

  int startup_trials = 10;
  Utility utility = Utility::expected_improvement;
  double kappa = 5;  ///< The deviations in a confidence bound.
  double xi = 0;     ///< An improvement counts from this size, in the objective's units.

  bool operator==(const GpOptions&) const = default;
};

struct EvolutionOptions {
  int population = 20;

  bool operator==(const EvolutionOptions&) const = default;
};

/// For `hyperband` and `bohb`. A point that is promoted runs again, as a new trial with a larger budget.
struct BracketOptions {
  /// Gives a trial its budget, a whole number. Empty for a `bohb` that leaves budgets to early stopping.
  std::string parameter;
  double min_budget = 1;
  double max_budget = 27;
  double eta = 3;
  bool serial = false;            ///< A bracket starts only when the one before it has ended.
  double random_share = 1.0 / 3;  ///< Of `bohb`'s new points.

  bool operator==(const BracketOptions&) const = default;
};

/// A trial is one generation of one member, and gets `load_checkpoint_dir` and `save_checkpoint_dir`.
struct PbtOptions {
  std::string folder;  ///< Holds MEMBER/GENERATION. If it is empty, the sweep gives one of its own.
  int population = 10;
  double replaced_share = 0.2;
  double factor = 0.2;  ///< How far a number is perturbed.
  double redraw_chance = 0.25;

  bool operator==(const PbtOptions&) const = default;
};

/// Each point runs once with each seed, and the method is told the mean.
struct Repeats {
  std::string parameter = "seed";
  std::vector<std::int64_t> seeds;  ///< None: each point runs once, without the parameter.

  bool operator==(const Repeats&) const = default;
};

constexpr int max_population = 10'000;
constexpr int max_repeats = 1'000;
constexpr int max_first_points = 10'000;

/// How a grid orders the parameters of a group. The last one varies fastest.
enum class GridOrder { as_written, by_name };

/// All that decides which trials a sweep proposes, apart from their results.
struct Config {
  Method method = Method::tpe;
  std::uint64_t seed = 0;
  Space space;
  TpeOptions tpe;
  GridOrder grid_order = GridOrder::as_written;
  GpOptions gp;
  EvolutionOptions evolution;
  BracketOptions brackets;
  PbtOptions pbt;
  Repeats repeats;
  /// Points to try first, as JSON objects. Parameters that one leaves out are drawn.
  std::vector<std::string> first;

  bool operator==(const Config&) const = default;
};

constexpr std::uint64_t max_seed = max_exact_integer;

/// Reads a seed as a user typed it: a whole number from 0 to `max_seed`.
Result<std::uint64_t> parse_seed(std::string_view text);

/// A seed made of random bits.
constexpr std::uint64_t seed_from_bits(std::uint64_t bits) { return bits & max_seed; }

/// Whether `make_sampler` can work with `config`.
Status check_config(const Config& config);

/// The form in which a config is sent and stored. Later versions must go on reading it.
Json config_json(const Config& config);

/// Reads what `config_json` wrote and checks it. Any other value is bad input.
Result<Config> config_from(const Json& json);

/// The top-level parameters of the space, in order.
std::vector<std::string> parameter_names(const Config& config);

/// Whether a trial with these parameters could be drawn from the space. What a method adds is ignored.
bool is_in_space(const Config& config, std::string_view params);

}  // namespace gpuherd::search
