#include "nni/plan.hpp"

#include "base/files.hpp"
#include "base/process.hpp"
#include "core/spec_json.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::nni {
namespace {

/// Leaves out what is for the launcher, or for a NAS script.
Json sweep_file_for(const Json& config, const Launch& launch) {
  Json file = Json::object();
  for (const char* key :
       {"experimentName", "searchSpace", "trialCommand", "trialCodeDirectory", "trialConcurrency",
        "trialGpuNumber", "maxExperimentDuration", "maxTrialNumber", "maxTrialDuration", "useAnnotation",
        "tuner", "assessor", "advisor", "tunerGpuIndices", "trainingService"}) {
    if (!config.value(key, Json()).is_null()) file[key] = config.at(key);
  }
  // The launcher fills this in, so it is no sign that the user wants a card for each trial.
  if (Json& service = file["trainingService"];
      service.is_object() && service.value("maxTrialNumberPerGpu", Json()) == 1)
    service.erase("maxTrialNumberPerGpu");
  if (launch.script_is_tuner) {
    // A sweep file must have a search. This one is never run.
    file["tuner"] = {{"name", "Random"}};
    file["searchSpace"] = {{"model", {{"_type", "choice"}, {"_value", {"proposed", "by the script"}}}}};
    file.erase("assessor");
  }
  return file;
}

}  // namespace

Result<Plan> plan_sweep(const Json& config, const Launch& launch) {
  const std::string path = launch.folder + "/sweep.json";
  GPUHERD_TRY(write_file(path, json_text(sweep_file_for(config, launch), 2) + '\n'));
  formats::SweepFile file = GPUHERD_TRY(formats::load_sweep_file(path));
  core::SweepSpec& spec = file.spec;
  if (spec.name.empty()) spec.name = launch.id;
  if (!file.seed_stated) spec.search.seed = search::seed_from_bits(random_bits());
  if (spec.tuner) spec.tuner->python = launch.python;
  if (launch.script_is_tuner) {
    spec.tuner = {.name = "NAS"};
    spec.search = {};
  }
  file.warnings.insert(file.warnings.end(), spec.warnings.begin(), spec.warnings.end());
  Json json = core::sweep_spec_json(spec);
  json["own_options"] = file.own_options;
  return Plan{std::move(json), std::move(file.folder), std::move(file.warnings)};
}

}  // namespace gpuherd::nni
