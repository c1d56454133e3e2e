#include "formats/native_file.hpp"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/text.hpp"
#include "formats/keys.hpp"
#include "formats/native_command.hpp"
#include "formats/native_space.hpp"
#include "formats/sweep_parts.hpp"

namespace gpuherd::formats {
namespace {

using search::Method;

std::optional<Method> read_method(const Field& field) {
  constexpr std::array<std::string_view, 3> built{"tpe", "random", "grid"};
  constexpr std::array<std::string_view, 6> unbuilt{"bayes", "gp", "evolution", "bohb", "pbt", "custom"};
  if (const std::string name = lowercase(trim(field.node().text)); std::ranges::count(unbuilt, name) > 0) {
    return field.fault("the method {} is not supported yet; use tpe, random or grid", name);
  }
  const std::optional<std::string_view> name = field.one_of(built);
  if (!name) return std::nullopt;
  return name == "tpe" ? Method::tpe : name == "random" ? Method::random : Method::grid;
}

std::optional<std::string> read_regex(const Field& field) {
  std::optional<std::string> pattern = field.text();
  if (!pattern) return std::nullopt;
  const RE2 regex(*pattern, RE2::Quiet);
  if (!regex.ok()) return field.fault("{}; write a pattern in RE2's syntax", regex.error());
  if (regex.NumberOfCapturingGroups() == 1) return pattern;
  return field.fault("the pattern has {}; put ( ) around the value alone, and write other groups as (?: )",
                     counted(regex.NumberOfCapturingGroups(), "capture group"));
}

void read_metric(const Field& field, SweepFile& file) {
  constexpr std::array<std::string_view, 2> uses{"best", "last"};
  core::MetricSpec& metric = file.spec.metric;
  Keys keys(field);
  if (const auto name = keys.require("name", "give the name that a trial prints"))
    metric.name = name->text().value_or("");
  if (const auto goal = keys.take("goal")) read_goal(*goal, file);
  if (const auto regex = keys.take("regex")) metric.regex = read_regex(*regex).value_or("");
  if (const auto step = keys.take("step")) metric.step = step->text().value_or("");
  if (const auto use = keys.take("use")) metric.use_last = use->one_of(uses) == "last";
  keys.refuse("file", "remove it, and print the metric");
  keys.refuse("target", "remove it, and end the sweep with run_cap or max_duration");
  for (const std::string_view name : {"impute", "impute_while_running"}) {
    if (const auto unused = keys.take(name)) unused->warn("no method here imputes results; it is ignored");
  }
  keys.finish();
}

void read_resources(const Field& field, SweepFile& file) {
  Keys keys(field);
  for (const std::string_view name : core::option_names()) {
    const std::optional<Field> option = keys.take(name);
    if (const auto text = option ? option_text(*option) : std::nullopt)
      set_trial_option(*option, name, *text, file);
  }
  keys.finish();
}

void read_search_and_command(Keys& keys, const std::optional<Field>& replacement, SweepFile& file) {
  const search::Space* sound_space = nullptr;
  if (const auto parameters = keys.require("parameters", "list what to search")) {
    const std::size_t faults = parameters->report().fault_count();
    file.spec.search.space = read_native_space(*parameters, file.spec.search.method);
    if (parameters->report().fault_count() == faults) sound_space = &file.spec.search.space;
  }
  const std::optional<Field> program = keys.take("program");
  const std::optional<Field> command = keys.take("command");
  if (!replacement && !command && !program)
    keys.expect({"command", "program"}, "add it, or name a script as program");
  file.spec.command = read_native_command(replacement ? replacement : command, program, sound_space);
}

/// Ignoring one of these would start a sweep with no end, or trials with other needs than were meant.
void redirect_stray_keys(Keys& keys) {
  for (const std::string_view name :
       {"trials", "max_trials", "n_trials", "num_trials", "count", "max_runs"}) {
    keys.redirect(name, "did you mean run_cap?");
  }
  for (const std::string_view name : core::option_names()) {
    keys.redirect(name, "it is a job option, so move it under `resources:`");
  }
}

}  // namespace

SweepFile read_native_file(const Field& root, const std::optional<Field>& command) {
  SweepFile file;
  core::SweepSpec& spec = file.spec;
  Keys keys(root);
  keys.ignore({"description", "entity", "project", "apiVersion", "kind"});
  if (const auto name = keys.take("name")) spec.name = name->text().value_or("");

  const std::optional<Field> stated_method = keys.take("method");
  const std::optional<Method> method = stated_method ? read_method(*stated_method) : Method::tpe;
  spec.search.method = method.value_or(Method::tpe);
  if (method == Method::grid) spec.search.grid_order = search::GridOrder::by_name;
  if (const auto metric = keys.take("metric")) {
    read_metric(*metric, file);
  } else if (method == Method::tpe) {
    keys.expect({"metric"}, "tpe needs one, as in metric: {name: loss, goal: minimize}");
  }
  read_search_and_command(keys, command, file);

  if (const auto seed = keys.take("seed")) read_seed(*seed, file);
  if (const auto cap = keys.take("run_cap")) spec.trials = cap->count(1, core::max_trials);
  if (const auto limit = keys.take("max_duration")) spec.max_duration = read_time_limit(*limit);
  if (const auto concurrency = keys.take("concurrency"))
    spec.concurrency = concurrency->count(1, core::max_concurrency);
  if (const auto resources = keys.take("resources")) read_resources(*resources, file);
  keys.refuse("early_terminate", "remove it, and every trial runs to its end");
  keys.refuse("metrics", "name one objective under metric");
  for (const std::string_view name : {"controller", "scheduler", "job", "image_uri"}) {
    keys.refuse(name, "it is for W&B's own launchers, so remove it");
  }
  redirect_stray_keys(keys);
  keys.finish(Keys::Unknown::warning);
  return file;
}

}  // namespace gpuherd::formats
