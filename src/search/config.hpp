#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/result.hpp"
#include "search/space.hpp"

namespace gpuherd::search {

enum class Method {
  tpe,
  random,
  grid,
  batch,  ///< The space is one choice, and each option in turn is a trial's whole set of parameters.
};

std::string_view to_string(Method method);

struct TpeOptions {
  int startup_trials = 10;  ///< Trials are drawn at random until this many have a result.
  int candidates = 24;      ///< Points drawn and compared for each proposal.

  bool operator==(const TpeOptions&) const = default;
};

constexpr int max_tpe_candidates = 1'000;

/// How a grid orders the parameters of a group. The last one varies fastest.
enum class GridOrder { as_written, by_name };

/// All that decides which trials a sweep proposes, apart from their results.
struct Config {
  Method method = Method::tpe;
  std::uint64_t seed = 0;
  Space space;
  TpeOptions tpe;
  GridOrder grid_order = GridOrder::as_written;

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

}  // namespace gpuherd::search
