#include "formats/nni_tuner.hpp"

#include <array>

#include "base/text.hpp"
#include "formats/keys.hpp"
#include "formats/nni_class_args.hpp"
#include "formats/sweep_parts.hpp"

namespace gpuherd::formats {
namespace {

using core::Goal;
using search::Method;

constexpr std::string_view supported_tuners =
    "use TPE, Random, GridSearch, Batch, Anneal, Evolution, Hyperband, BOHB, PBT or GP";

struct Tuner {
  std::string_view name;
  std::string_view alias;
  std::optional<Method> method;  ///< None for a tuner that searches architectures.
  void (*read_args)(Keys&, SweepFile&) = nullptr;
  Goal goal = Goal::maximize;
  std::string_view stand_in = {};  ///< The method in words, where it is not the tuner's own.
};

constexpr auto tuners = std::to_array<Tuner>({
    {"TPE", "", Method::tpe, read_tpe_args, Goal::minimize},
    {"TPE_legacy", "", Method::tpe, read_hyperopt_args, Goal::minimize},
    {"Random", "", Method::random},
    {"GridSearch", "", Method::grid},
    {"Batch", "BatchTuner", Method::batch},
    {"Anneal", "", Method::anneal, read_hyperopt_args, Goal::minimize},
    {"Evolution", "", Method::evolution, read_evolution_args},
    {"Hyperband", "", Method::hyperband, read_hyperband_args},
    {"BOHB", "", Method::bohb, read_bohb_args},
    {"PBT", "PBTTuner", Method::pbt, read_pbt_args},
    {"GP", "GPTuner", Method::gp, read_gp_args},
    {"SMAC", "", Method::tpe, read_smac_args, Goal::maximize, "TPE"},
    {"Metis", "MetisTuner", Method::gp, read_metis_args, Goal::maximize, "a Gaussian process"},
    {"DNGO", "DNGOTuner", Method::gp, read_dngo_args, Goal::maximize, "a Gaussian process"},
    {"PPO", "PPOTuner", std::nullopt},
    {"NetworkMorphism", "", std::nullopt},
    {"RegularizedEvolutionTuner", "", std::nullopt},
});

/// Null after a fault.
const Tuner* find_tuner(const Field& field) {
  const std::optional<std::string> word = field.text();
  if (!word) return nullptr;
  std::vector<std::string_view> names;
  for (const Tuner& tuner : tuners) {
    for (const std::string_view name : {tuner.name, tuner.alias}) {
      if (name.empty()) continue;
      if (folded_key(name) == folded_key(trim(*word))) return &tuner;
      names.push_back(name);
    }
  }
  const auto nearest = nearest_spelling(*word, names);
  field.fault("there is no tuner named {}; {}", *word,
              nearest ? strfmt("did you mean {}?", *nearest) : std::string(supported_tuners));
  return nullptr;
}

/// Without a `tuner`, the arguments that only it would know are passed over.
void read_class_args(const Field& field, const Tuner* tuner, SweepFile& file) {
  Keys keys(field);
  if (const auto mode = keys.take("optimize_mode")) read_goal(*mode, file);
  if (tuner == nullptr) return;
  if (const auto seed = keys.take("seed")) read_seed(*seed, file);
  if (tuner->read_args != nullptr) tuner->read_args(keys, file);
  keys.finish();
}

void adopt(const Tuner& tuner, core::SweepSpec& spec) {
  spec.search.method = *tuner.method;
  spec.metric.goal = tuner.goal;
  if (tuner.stand_in.empty()) return;
  spec.warnings.push_back(
      strfmt("gpuherd has no {}, so this sweep runs its nearest method instead: {} (`{}`).", tuner.name,
             tuner.stand_in, *tuner.method));
}

}  // namespace

bool read_nni_tuner(const Field& field, SweepFile& file) {
  Keys keys(field);
  keys.ignore({"codeDirectory", "codeDir", "classFileName", "gpuIndices", "includeIntermediateResults"});
  std::optional<Field> name = keys.take("builtinTunerName");
  if (const auto advisor = keys.take("builtinAdvisorName")) name = advisor;
  const std::optional<Field> custom = keys.take("className");
  if (const auto plain = name || custom ? keys.take("name") : keys.require("name", supported_tuners))
    name = plain;
  if (custom)
    custom->fault("the custom tuner {} is not supported yet; {}", custom->node().text, supported_tuners);

  const Tuner* tuner = name && !custom ? find_tuner(*name) : nullptr;
  const bool unbuilt = tuner != nullptr && !tuner->method;
  if (unbuilt) {
    name->fault("the tuner {} is not supported yet; {}", name->node().text, supported_tuners);
    tuner = nullptr;
  }
  if (tuner != nullptr) adopt(*tuner, file.spec);
  // With no arguments, there are still NNI's defaults to set.
  const Node none{.shape = Node::Shape::mapping};
  read_class_args(keys.take("classArgs").value_or(Field(none, field.place(), field.report())), tuner, file);
  keys.finish();
  return !custom && !unbuilt;
}

}  // namespace gpuherd::formats
