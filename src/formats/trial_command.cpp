#include "formats/trial_command.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "formats/macros.hpp"
#include "formats/python_text.hpp"

namespace gpuherd::formats {
namespace {

/// The value at a dotted path. A name may itself hold dots.
const Json* find_parameter(const Json& group, std::string_view path) {
  if (!group.is_object()) return nullptr;
  const auto& members = group.get_ref<const Json::object_t&>();
  for (const auto& [name, value] : members) {
    if (name == path) return &value;
  }
  for (const auto& [name, value] : members) {
    if (!path.starts_with(name + ".")) continue;
    if (const Json* inner = find_parameter(value, path.substr(name.size() + 1))) return inner;
  }
  return nullptr;
}

void add_arguments(const Json& params, const ArgumentStyle& style, std::vector<std::string>& command) {
  for (const auto& [name, value] : params.items()) {
    const std::string flag = std::string(style.prefix) + name;
    if (style.bare_booleans && value.is_boolean()) {
      if (value == true) command.push_back(flag);
    } else if (style.joined) {
      command.push_back(flag + "=" + python_str(value));
    } else {
      command.insert(command.end(), {flag, python_str(value)});
    }
  }
}

}  // namespace

std::vector<std::string> expand_command(const core::SweepSpec& spec, const TrialFacts& trial) {
  if (spec.dialect == core::Dialect::nni) return spec.command;
  Result<Json> parsed = parse_json(trial.params);
  const Json params = parsed && parsed->is_object() ? *std::move(parsed) : Json::object();
  const MacroLookup lookup = [&](std::string_view macro) -> std::optional<std::string> {
    constexpr std::string_view of_params = "params.";
    if (macro == "trial.dir") return trial.dir;
    if (macro == "trial.id") return std::to_string(trial.id);
    if (macro == "args_json") return python_json(params);
    if (macro == "args_json_file") return trial.dir + "/params.json";
    const Json* value =
        macro.starts_with(of_params) ? find_parameter(params, macro.substr(of_params.size())) : nullptr;
    if (value == nullptr) return std::nullopt;
    return python_str(*value);
  };

  std::vector<std::string> command;
  for (const std::string& word : spec.command) {
    const auto* style = std::ranges::find(argument_styles, word, &ArgumentStyle::macro);
    if (style != argument_styles.end()) {
      add_arguments(params, *style, command);
    } else {
      command.push_back(replace_macros(word, lookup));
    }
  }
  return command;
}

}  // namespace gpuherd::formats
