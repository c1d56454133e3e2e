#include "core/spec_json.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "core/metric_file.hpp"
#include "core/sweep_spec.hpp"

namespace gpuherd::core {
namespace {

constexpr std::size_t max_argument_bytes = 128 * 1024;  // The kernel's limit on one argument or variable.

Result<std::string> argument_from(const Json& json) {
  std::string text = os_string_from(json);
  // What follows an equals sign may be a secret.
  const auto shown = [&] { return printable(clipped(text.substr(0, text.find('=')), 40)); };
  if (text.find('\0') != std::string::npos) return bad_input("'{}' holds a NUL byte", shown());
  if (text.size() >= max_argument_bytes)
    return bad_input("'{}' is longer than the 128 KiB that Linux allows an argument", shown());
  return text;
}

Result<std::vector<std::string>> arguments_from(const Json& json) {
  std::vector<std::string> arguments;
  for (const Json& item : json.get_ref<const Json::array_t&>())
    arguments.push_back(GPUHERD_TRY(argument_from(item)));
  return arguments;
}

Result<std::optional<int>> bound_from(const Json& spec, const char* key, int most) {
  const std::optional<std::int64_t> value = optional_member<std::int64_t>(spec, key);
  if (value && (*value < 1 || *value > most)) return bad_input("{} must be from 1 to {}", key, most);
  return std::optional<int>(value);
}

Json tuner_json(const OutsideTuner& tuner) {
  return {{"name", tuner.name},
          {"proposes", tuner.proposes},
          {"python", tuner.python.empty() ? Json() : os_string_json(tuner.python)},
          {"settings", Json::parse(tuner.settings)},
          {"space", Json::parse(tuner.space)}};
}

Result<OutsideTuner> tuner_from(const Json& json) {
  const Json python = json.value("python", Json());
  return OutsideTuner{.name = json.at("name").get<std::string>(),
                      .proposes = json.value("proposes", true),
                      .python = python.is_null() ? "" : GPUHERD_TRY(argument_from(python)),
                      .settings = json_text(json.value("settings", Json())),
                      .space = json_text(json.value("space", Json()))};
}

/// What a sweep may have beyond the plainest one. It is left out where unused.
void add_extras(Json& json, const SweepSpec& spec) {
  if (!spec.flags.empty()) json["flags"] = spec.flags;
  if (spec.criteria != Criteria{}) json["criteria"] = criteria_json(spec.criteria);
  if (spec.stopping) json["stopping"] = search::stopping_rule_json(*spec.stopping);
  if (spec.tuner) json["tuner"] = tuner_json(*spec.tuner);
  if (spec.warm_start) json["warm_start"] = to_string(*spec.warm_start);
  if (spec.target) json["target"] = *spec.target;
  if (!spec.warnings.empty()) json["warnings"] = spec.warnings;
}

Status read_extras(const Json& json, SweepSpec& spec) {
  spec.flags = json.value("flags", spec.flags);
  spec.criteria = GPUHERD_TRY(criteria_from(json.value("criteria", Json())));
  if (json.contains("stopping")) spec.stopping = GPUHERD_TRY(search::stopping_rule_from(json.at("stopping")));
  if (const auto earlier = optional_member<std::string>(json, "warm_start")) {
    spec.warm_start = parse_sweep_id(*earlier);
    if (!spec.warm_start) return bad_input("warm_start must be a sweep's id, such as s1");
  }
  spec.target = optional_member<double>(json, "target");
  spec.warnings = json.value("warnings", spec.warnings);
  if (spec.stopping ? !spec.criteria.followed : spec.criteria.followed && !spec.tuner)
    return bad_input("early stopping takes both a rule and a metric to follow");
  return {};
}

}  // namespace

Json options_json(const Options& options) {
  Json json = Json::object();
  for (const auto& [key, text] : options) json[key] = text;
  return json;
}

Result<Options> options_from(const Json& json) {
  Options options;
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (value.is_structured())
      return bad_input("the option {} takes text, as on the command line", printable(key));
    options.emplace_back(key, value.is_string() ? value.get<std::string>() : json_text(value));
  }
  return options;
}

Json command_json(const std::vector<std::string>& command) {
  Json json = Json::array();
  for (const std::string& argument : command) json.push_back(os_string_json(argument));
  return json;
}

Result<std::vector<std::string>> command_from(const Json& json) {
  std::vector<std::string> command = GPUHERD_TRY(arguments_from(json));
  if (command.empty() || command[0].empty()) return bad_input("the command is empty; give a program to run");
  return command;
}

Json context_json(const Context& context) {
  return {{"folder", os_string_json(context.folder)},
          {"umask", context.umask},
          {"environment", command_json(context.environment)},
          {"limits", context.limits}};
}

Result<Context> context_from(const Json& json) {
  Context context;
  context.folder = GPUHERD_TRY(argument_from(json.at("folder")));
  if (!context.folder.starts_with('/')) return bad_input("a job's folder must be an absolute path");
  context.umask = json.value("umask", context.umask) & 0777;
  context.environment = GPUHERD_TRY(arguments_from(json.at("environment")));
  context.limits = json.value("limits", context.limits);
  return context;
}

Json metric_json(const MetricSpec& metric) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"name", metric.name},
          {"goal", metric.goal == Goal::maximize ? "maximize" : "minimize"},
          {"regex", unless_empty(metric.regex)},
          {"step", unless_empty(metric.step)},
          {"file", unless_empty(metric.file)},
          {"use", metric.use_last ? "last" : "best"}};
}

Json placed_metric_json(const MetricSpec& metric) {
  Json json = metric_json(metric);
  if (!metric.place.empty()) json["place"] = metric.place;
  return json;
}

MetricSpec metric_from(const Json& json) {
  return {.name = json.at("name").get<std::string>(),
          .goal = json.at("goal") == "maximize" ? Goal::maximize : Goal::minimize,
          .regex = optional_member<std::string>(json, "regex").value_or(""),
          .step = optional_member<std::string>(json, "step").value_or(""),
          .use_last = optional_member<std::string>(json, "use") == "last",
          .place = json.value("place", ""),
          .file = optional_member<std::string>(json, "file").value_or("")};
}

Json criteria_json(const Criteria& criteria) {
  Json json;
  for (const MetricSpec& objective : criteria.objectives)
    json["objectives"].push_back(placed_metric_json(objective));
  for (const Constraint& constraint : criteria.constraints)
    json["constraints"].push_back({{"text", to_string(constraint)}, {"place", constraint.place}});
  if (criteria.followed) json["followed"] = placed_metric_json(*criteria.followed);
  return json;
}

Result<Criteria> criteria_from(const Json& json) {
  Criteria criteria;
  if (json.is_null()) return criteria;
  for (const Json& objective : json.value("objectives", Json::array()))
    criteria.objectives.push_back(metric_from(objective));
  for (const Json& constraint : json.value("constraints", Json::array())) {
    criteria.constraints.push_back(GPUHERD_TRY(parse_constraint(constraint.at("text").get<std::string>())));
    criteria.constraints.back().place = constraint.value("place", "");
  }
  if (json.contains("followed")) criteria.followed = metric_from(json.at("followed"));
  if (criteria.objectives.size() >= max_objectives || criteria.constraints.size() > max_constraints)
    return bad_input("a sweep takes up to {} objectives and {} constraints", max_objectives, max_constraints);
  return criteria;
}

Json sweep_spec_json(const SweepSpec& spec) {
  Json json{{"dialect", spec.dialect == Dialect::nni ? "nni" : "native"},
            {"name", spec.name},
            {"command", command_json(spec.command)},
            {"metric", placed_metric_json(spec.metric)},
            {"search", search::config_json(spec.search)},
            {"options", options_json(options_of(spec.request))},
            {"trials", or_null(spec.trials)},
            {"concurrency", or_null(spec.concurrency)},
            {"trials_per_gpu", or_null(spec.trials_per_gpu)},
            {"max_duration", spec.max_duration ? Json(duration_text(*spec.max_duration)) : Json()}};
  add_extras(json, spec);
  return json;
}

Result<SweepSpec> sweep_spec_from(const Json& json) {
  SweepSpec spec;
  spec.dialect = json.at("dialect") == "nni" ? Dialect::nni : Dialect::native;
  spec.name = json.at("name").get<std::string>();
  spec.command = GPUHERD_TRY(command_from(json.at("command")));
  spec.metric = metric_from(json.at("metric"));
  if (!spec.metric.file.empty()) {
    const Result<std::string> file = parse_metric_file(spec.metric.file);
    if (!file) return bad_input("metric.file: {}", file.error().message);
    spec.metric.file = *file;
  }
  if (json.contains("tuner")) spec.tuner = GPUHERD_TRY(tuner_from(json.at("tuner")));
  if (spec.searches_natively() || json.contains("search"))
    spec.search = GPUHERD_TRY(search::config_from(json.at("search")));
  spec.request = {};
  GPUHERD_TRY(set_options(spec.request, GPUHERD_TRY(options_from(json.at("options")))));
  spec.trials = GPUHERD_TRY(bound_from(json, "trials", max_trials));
  spec.concurrency = GPUHERD_TRY(bound_from(json, "concurrency", max_concurrency));
  spec.trials_per_gpu = GPUHERD_TRY(bound_from(json, "trials_per_gpu", max_concurrency));
  if (const auto limit = optional_member<std::string>(json, "max_duration")) {
    spec.max_duration = GPUHERD_TRY(parse_duration(*limit));
  }
  GPUHERD_TRY(read_extras(json, spec));
  return spec;
}

}  // namespace gpuherd::core
