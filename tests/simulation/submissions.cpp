#include "simulation/submissions.hpp"

#include "base/json.hpp"
#include "search/stopping/stopping_rule.hpp"
#include "simulation/programs.hpp"
#include "simulation/promises.hpp"

namespace gpuherd::simulation {
namespace {

const Program& any_program() {
  constexpr int most_weight = std::ranges::max(programs, {}, &Program::weight).weight;
  for (;;) {
    const Program& program = dice().any_of(programs);
    if (dice().below(most_weight) < program.weight) return program;
  }
}

Json any_context() {
  return {
      {"folder", "/simulated/project"},
      {"environment", Json::array({strfmt("API_TOKEN={}", secret), strfmt("SHLVL={}", dice().below(3))})}};
}

Json any_options(std::optional<core::JobId> earlier, bool mostly_auto) {
  Json options{{"gpus", dice().one_in(8) ? 2 : dice().one_in(8) ? 0 : 1}};
  if (options["gpus"] != 0) {
    if (mostly_auto || dice().one_in(3)) {
      options["vram"] = "auto";
    } else if (!dice().one_in(3)) {
      options["vram"] = dice().one_in(5) ? "40%" : strfmt("{}G", dice().between(2, 12));
    }
    if (dice().one_in(8)) options["gpu_ids"] = "0,1";
    if (dice().one_in(3)) options["use_busy_gpus"] = true;
  }
  if (dice().one_in(6)) options["cpus"] = dice().between(1, 6);
  if (dice().one_in(4)) options["retries"] = dice().between(0, 2);
  if (dice().one_in(8)) options["time"] = duration_text(paced(1s));
  if (dice().one_in(3)) options["priority"] = dice().between(1, 3);
  if (dice().one_in(2)) options["preemptible"] = true;
  if (dice().one_in(4) && !options.contains("time")) options["warn_signal"] = "USR1@1s";
  if (dice().one_in(5)) options["queue"] = any_queue();
  if (earlier && dice().one_in(6)) options[dice().one_in(2) ? "after" : "after_any"] = to_string(*earlier);
  return options;
}

}  // namespace

std::string any_queue() { return dice().one_in(2) ? "red" : "blue"; }

Json any_jobs(const std::string& name, std::optional<core::JobId> earlier) {
  Json body{
      {"commands", Json::array()}, {"context", any_context()}, {"options", any_options(earlier, false)}};
  body["options"]["name"] = name;
  const Json command = Json::array({any_program().name});
  for (int jobs = dice().one_in(4) ? dice().between(2, 4) : 1; jobs > 0; --jobs)
    body["commands"].push_back(command);
  return body;
}

Json any_sweep(const std::string& name, std::optional<core::JobId> earlier) {
  constexpr std::array methods{"random", "grid", "tpe"};
  constexpr std::array trainers{"light", "heavy", "heavy", "silent"};
  const Json loss{{"name", "loss"}, {"goal", "minimize"}};
  const Json width{{"name", "width"}, {"type", "integers"}, {"low", 1}, {"high", 8}};
  Json spec{{"dialect", "native"}, {"name", name}, {"metric", loss}};
  const std::string_view program = dice().one_in(3) ? any_program().name : dice().any_of(trainers);
  spec["command"] = Json::array({program, "${args}"});
  spec["search"] = {
      {"method", dice().any_of(methods)}, {"seed", dice().below(1000)}, {"space", Json::array({width})}};
  spec["options"] = any_options(earlier, !dice().one_in(4));
  spec["trials"] = dice().between(2, 10);
  if (dice().one_in(3)) spec["concurrency"] = dice().between(1, 3);
  if (dice().one_in(6)) spec["trials_per_gpu"] = dice().between(1, 2);
  if (dice().one_in(6)) spec["max_duration"] = duration_text(paced(20s));
  if (dice().one_in(2)) {
    spec["criteria"]["followed"] = loss;
    spec["stopping"] = search::stopping_rule_json({search::Asha{.min_iter = 2, .eta = 2}});
  }
  return {{"spec", std::move(spec)}, {"context", any_context()}};
}

}  // namespace gpuherd::simulation
