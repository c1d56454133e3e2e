#include "formats/nni_tuner.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/keys.hpp"
#include "formats/sweep_parts.hpp"

namespace gpuherd::formats {
namespace {

using search::Method;

constexpr std::string_view supported_tuners = "use TPE, Random, GridSearch or Batch";

constexpr auto builtin_tuners = std::to_array<std::string_view>({"TPE",
                                                                 "Random",
                                                                 "GridSearch",
                                                                 "Batch",
                                                                 "BatchTuner",
                                                                 "Anneal",
                                                                 "TPE_legacy",
                                                                 "Evolution",
                                                                 "Hyperband",
                                                                 "BOHB",
                                                                 "PBT",
                                                                 "PBTTuner",
                                                                 "GP",
                                                                 "GPTuner",
                                                                 "Metis",
                                                                 "MetisTuner",
                                                                 "SMAC",
                                                                 "DNGO",
                                                                 "DNGOTuner",
                                                                 "PPO",
                                                                 "PPOTuner",
                                                                 "NetworkMorphism",
                                                                 "RegularizedEvolutionTuner"});

std::optional<Method> read_method(const Field& field) {
  const std::optional<std::string> word = field.text();
  if (!word) return std::nullopt;
  const auto* name = std::ranges::find(builtin_tuners, folded_key(trim(*word)), folded_key);
  if (name == builtin_tuners.end()) {
    const auto nearest = nearest_spelling(*word, builtin_tuners);
    return field.fault("there is no tuner named {}; {}", *word,
                       nearest ? strfmt("did you mean {}?", *nearest) : std::string(supported_tuners));
  }
  if (*name == "TPE") return Method::tpe;
  if (*name == "Random") return Method::random;
  if (*name == "GridSearch") return Method::grid;
  if (name->starts_with("Batch")) return Method::batch;
  return field.fault("the tuner {} is not supported yet; {}", *word, supported_tuners);
}

void read_tpe_args(const Field& field, search::TpeOptions& options) {
  Keys keys(field);
  if (const auto startup = keys.take("n_startup_jobs"))
    options.startup_trials = startup->count(0).value_or(0);
  if (const auto candidates = keys.take("n_ei_candidates")) {
    options.candidates = candidates->count(1, search::max_tpe_candidates).value_or(1);
  }
  for (const std::string_view name : {"constant_liar_type", "linear_forgetting", "prior_weight", "gamma"}) {
    if (const auto unused = keys.take_any(name))
      unused->warn("gpuherd's TPE has no such setting; it is ignored");
  }
  keys.finish();
}

/// Without a `method`, the arguments that only that tuner knows are passed over.
void read_class_args(const Field& field, std::optional<Method> method, SweepFile& file) {
  Keys keys(field);
  if (const auto mode = keys.take("optimize_mode")) read_goal(*mode, file);
  if (!method) return;
  if (const auto seed = keys.take("seed")) read_seed(*seed, file);
  if (const auto tpe = method == Method::tpe ? keys.take("tpe_args") : std::nullopt) {
    read_tpe_args(*tpe, file.spec.search.tpe);
  }
  keys.finish();
}

}  // namespace

bool read_nni_tuner(const Field& tuner, SweepFile& file) {
  Keys keys(tuner);
  keys.ignore({"codeDirectory", "codeDir", "classFileName", "gpuIndices", "includeIntermediateResults"});
  std::optional<Field> name = keys.take("builtinTunerName");
  if (const auto advisor = keys.take("builtinAdvisorName")) name = advisor;
  const std::optional<Field> custom = keys.take("className");
  if (const auto plain = name || custom ? keys.take("name") : keys.require("name", supported_tuners))
    name = plain;
  if (custom)
    custom->fault("the custom tuner {} is not supported yet; {}", custom->node().text, supported_tuners);

  const std::optional<Method> method = name && !custom ? read_method(*name) : std::nullopt;
  file.spec.search.method = method.value_or(Method::tpe);
  file.spec.metric.goal = method == Method::tpe ? core::Goal::minimize : core::Goal::maximize;
  if (const auto arguments = keys.take("classArgs")) read_class_args(*arguments, method, file);
  keys.finish();
  return !custom;
}

void refuse_nni_assessor(const Field& assessor) {
  std::string name;
  for (const Node& member : assessor.node().children) {
    const std::string key = folded_key(member.key);
    if (key == "name" || key == "builtinassessorname" || key == "classname") name = member.text + " ";
  }
  assessor.fault("the assessor {}is not supported yet; remove it, and every trial runs to its end", name);
}

}  // namespace gpuherd::formats
