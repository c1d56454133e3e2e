#include "search/additions.hpp"

#include "base/json.hpp"

namespace gpuherd::search {

Domain root_of(const Config& config) {
  return config.method == Method::batch ? config.space.parameters.front().domain : Domain{config.space};
}

bool has_brackets(const Config& config) {
  return (config.method == Method::hyperband || config.method == Method::bohb) &&
         !config.brackets.parameter.empty();
}

std::vector<std::string> added_names(const Config& config) {
  std::vector<std::string> names;
  if (has_brackets(config)) names.push_back(config.brackets.parameter);
  if (config.method == Method::pbt) names = {std::string(load_folder_name), std::string(save_folder_name)};
  if (!config.repeats.seeds.empty()) names.push_back(config.repeats.parameter);
  return names;
}

std::string with_member(std::string_view object, std::string_view name, std::string_view value) {
  std::string text(object.substr(0, object.size() - 1));
  if (text.size() > 1) text += ',';
  text.append(json_text(name)).append(":").append(value).append("}");
  return text;
}

std::string without_members(std::string_view params, std::span<const std::string> names) {
  if (names.empty()) return std::string(params);
  Result<Json> object = parse_json(params);
  if (!object || !object->is_object()) return std::string(params);
  for (const std::string& name : names) object->erase(name);
  return json_text(*object);
}

}  // namespace gpuherd::search
