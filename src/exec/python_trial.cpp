#include "exec/python_trial.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"
#include "keeper/environment.hpp"
#include "python/package.hpp"

namespace gpuherd::exec {
namespace {

using keeper::Environment;

/// Within the package. Its `sitecustomize` does the rest, and knows `wandb_file` by name.
constexpr std::string_view site_folder = "/_shims/site";
constexpr std::string_view wandb_file = "wandb-sweep.yaml";

/// In ASCII, since `wandb` reads the file in the locale's encoding.
std::string yaml_string(const Json& text) {
  const std::string json = text.dump(-1, ' ', /*ensure_ascii=*/true);
  const auto unit_at = [&](std::size_t at) { return std::stoi(json.substr(at + 2, 4), nullptr, 16); };
  std::string yaml;
  for (std::size_t at = 0; at < json.size();) {
    if (json.compare(at, 2, "\\u") == 0 && (unit_at(at) & 0xfc00) == 0xd800) {
      // YAML has no surrogate pairs.
      yaml += strfmt("\\U{:08x}", 0x10000 + ((unit_at(at) & 0x3ff) << 10) + (unit_at(at + 6) & 0x3ff));
      at += 12;
    } else {
      const std::size_t length = json[at] == '\\' ? 2 : 1;
      yaml.append(json, at, length);
      at += length;
    }
  }
  return yaml;
}

std::string yaml_of(const Json& value) {
  if (value.is_string()) return yaml_string(value);
  // Without the tag, YAML 1.1 takes 1e-05 for a string.
  if (value.is_number_float()) return "!!float " + json_text(value);
  if (!value.is_structured()) return json_text(value);
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items())
    items.push_back(value.is_object() ? yaml_string(key) + ": " + yaml_of(item) : yaml_of(item));
  return value.is_object() ? strfmt("{{{}}}", join(items, ", ")) : strfmt("[{}]", join(items, ", "));
}

/// As W&B's agent does it, but for the sweep's id, which W&B's service would not know.
void speak_wandb(keeper::Order& order, const core::Job& job, const std::string& dir) {
  const Result<Json> params = parse_json(job.trial->params);
  if (!params) return;
  Json config = Json::object();
  for (const auto& [name, value] : params->items()) config[name]["value"] = value;
  order.files.emplace_back(wandb_file, yaml_of(config) + '\n');

  Environment environment(order.environment);
  environment.set("WANDB_SWEEP_PARAM_PATH", strfmt("{}/{}", dir, wandb_file));
  if (keeper::value_in(order.environment, "WANDB_DIR").empty()) environment.set("WANDB_DIR", dir);
}

}  // namespace

Status equip_python_trial(keeper::Order& order, const core::Job& job, const std::string& dir,
                          const std::string& store) {
  if (!job.trial && job.request->needs.cpus.value_or(0) <= 1) return {};
  if (job.trial && job.trial->dialect != core::Dialect::nni) speak_wandb(order, job, dir);

  std::string path = GPUHERD_TRY(python::unpack(store));
  if (std::ranges::count(path, ':') > 0) return {};  // PYTHONPATH cannot hold it.
  path += site_folder;
  // An empty entry would stand for the current folder.
  const std::string_view inherited = keeper::value_in(order.environment, "PYTHONPATH");
  if (!inherited.empty()) path += strfmt(":{}", inherited);
  Environment(order.environment).set("PYTHONPATH", path);
  return {};
}

std::optional<PythonPaths> python_paths_in(const keeper::Order& order) {
  const std::string_view path = keeper::value_in(order.environment, "PYTHONPATH");
  const std::string site(path.substr(0, path.find(':')));
  const std::string ending = strfmt("/gpuherd{}", site_folder);
  if (!site.ends_with(ending)) return std::nullopt;
  return PythonPaths{site.substr(0, site.size() - ending.size()), site};
}

void unequip_python_trial(keeper::Order& order, const core::Context& context) {
  Environment environment(order.environment);
  environment.unset("WANDB_SWEEP_PARAM_PATH");
  if (context.variable("WANDB_DIR") == context.variable("GPUHERD_JOB_DIR")) environment.unset("WANDB_DIR");
  remove_site_folder(order);
}

void remove_site_folder(keeper::Order& order) {
  Environment environment(order.environment);
  std::vector<std::string> path;
  for (const std::string_view entry : split(keeper::value_in(order.environment, "PYTHONPATH"), ':')) {
    if (!entry.ends_with(strfmt("/gpuherd{}", site_folder))) path.emplace_back(entry);
  }
  const std::string rest = join(path, ":");
  environment.unset("PYTHONPATH");
  if (!rest.empty()) environment.set("PYTHONPATH", rest);
}

}  // namespace gpuherd::exec
