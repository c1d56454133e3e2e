#include "search/config.hpp"

#include <algorithm>
#include <limits>

#include "base/json.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "search/layout.hpp"
#include "search/space_json.hpp"

namespace gpuherd::search {
namespace {

constexpr Names<Method, 11> methods{"tpe",       "random", "grid",      "batch", "gp", "quasi-random",
                                    "evolution", "anneal", "hyperband", "bohb",  "pbt"};

bool is_object(const Domain& domain) {
  const auto* constant = std::get_if<Constant>(&domain.kind);
  return constant != nullptr && constant->json.starts_with('{');
}

Status check_batch(const Space& space) {
  const auto* choice =
      space.parameters.size() == 1 ? std::get_if<Choice>(&space.parameters[0].domain.kind) : nullptr;
  if (choice != nullptr && std::ranges::all_of(choice->options, is_object)) return {};
  return bad_input(
      "a batch search takes exactly one choice, whose options are objects; list each trial's parameters as "
      "one "
      "option");
}

Result<Method> method_from(const std::string& name) {
  if (const std::optional<Method> method = parse_method(name)) return *method;
  return bad_input("there is no method named {}", printable(clipped(name, 40)));
}

Result<int> count_from(const Json& options, const char* key, int usual) {
  if (!options.contains(key)) return usual;
  const auto count = parse_integer(json_text(options[key]));
  if (!count || *count < 0 || *count > std::numeric_limits<int>::max())
    return bad_input("{} is no count", key);
  return static_cast<int>(*count);
}

Json options_json(const Config& config) {
  switch (config.method) {
    case Method::tpe:
      return {{"startup_trials", config.tpe.startup_trials}, {"candidates", config.tpe.candidates}};
    case Method::grid: return {{"order", config.grid_order == GridOrder::by_name ? "by_name" : "as_written"}};
    default: return Json::object();
  }
}

Status read_options(const Json& options, Config& config) {
  GPUHERD_TRY(check_keys(options, {"startup_trials", "candidates", "order"}));
  config.tpe.startup_trials = GPUHERD_TRY(count_from(options, "startup_trials", config.tpe.startup_trials));
  config.tpe.candidates = GPUHERD_TRY(count_from(options, "candidates", config.tpe.candidates));
  const std::string order = options.value("order", "as_written");
  if (order != "as_written" && order != "by_name") return bad_input("order is as_written or by_name");
  config.grid_order = order == "by_name" ? GridOrder::by_name : GridOrder::as_written;
  return {};
}

Result<Config> read_config(const Json& json) try {
  GPUHERD_TRY(check_keys(json, {"method", "seed", "options", "space"}));
  Config config;
  config.method = GPUHERD_TRY(method_from(json.at("method")));
  config.seed = GPUHERD_TRY(parse_seed(json_text(json.at("seed"))));
  config.space = GPUHERD_TRY(space_from(json.at("space")));
  GPUHERD_TRY(read_options(json.value("options", Json::object()), config));
  GPUHERD_TRY(check_config(config));
  return config;
} catch (const Json::exception& error) {
  return bad_input("{}", printable(clipped(error.what(), 200)));
}

}  // namespace

std::string_view to_string(Method method) { return methods[method]; }

std::optional<Method> parse_method(std::string_view name) { return methods.find(name); }

Result<std::uint64_t> parse_seed(std::string_view text) {
  const auto seed = parse_integer(text);
  if (seed && *seed >= 0 && *seed <= max_exact_integer) return static_cast<std::uint64_t>(*seed);
  return bad_input("{} is not a seed; give a whole number from 0 to {}", printable(clipped(text, 40)),
                   max_seed);
}

Status check_config(const Config& config) {
  GPUHERD_TRY(parse_seed(std::to_string(config.seed)));
  if (config.tpe.candidates < 1 || config.tpe.candidates > max_tpe_candidates) {
    return bad_input("TPE cannot compare {} candidates; give 1 to {}", config.tpe.candidates,
                     max_tpe_candidates);
  }
  GPUHERD_TRY(check_space(config.space));
  return config.method == Method::batch ? check_batch(config.space) : Status();
}

Json config_json(const Config& config) {
  return {{"method", to_string(config.method)},
          {"seed", config.seed},
          {"options", options_json(config)},
          {"space", space_json(config.space)}};
}

Result<Config> config_from(const Json& json) {
  Result<Config> config = read_config(json);
  if (!config) return bad_input("the search is not valid: {}", config.error().message);
  return config;
}

std::vector<std::string> parameter_names(const Config& config) {
  std::vector<std::string> names(config.space.parameters.size());
  std::ranges::transform(config.space.parameters, names.begin(), &Parameter::name);
  return names;
}

bool is_in_space(const Config& config, std::string_view params) {
  const Domain root =
      config.method == Method::batch ? config.space.parameters.front().domain : Domain{config.space};
  return Layout(root, GridOrder::as_written).point_of(params).has_value();
}

}  // namespace gpuherd::search
