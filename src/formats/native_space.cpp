#include "formats/native_space.hpp"

#include "formats/distribution.hpp"
#include "formats/keys.hpp"

namespace gpuherd::formats {
namespace {

search::Group read_group(const Field& field, SpaceContext& context);

std::optional<search::Domain> read_parameter(const Field& field, SpaceContext& context) {
  if (field.key().empty() || field.key().find('\0') != std::string::npos) {
    return field.fault("a parameter's name is empty or holds a NUL character; rename it");
  }
  if (field.is_list()) return field.fault("a parameter is a mapping; write the list as {{values: [...]}}");
  if (!field.is_mapping()) return field.fault("a parameter is a mapping; write one value as {{value: ...}}");

  Keys keys(field);
  keys.refuse("flag", "write the flag in the command, as in \"-n=${params.NAME}\"");
  const std::optional<Field> group = keys.take("parameters");
  if (!group) return read_distribution(field, keys, context);
  keys.finish();
  return search::Domain{read_group(*group, context)};
}

search::Group read_group(const Field& field, SpaceContext& context) {
  const std::optional<std::vector<Field>> members = field.members();
  if (!members) return {};
  if (members->empty()) field.fault("there is no parameter here; add one, as in lr: {{values: [0.1, 0.01]}}");
  search::Space space;
  for (const Field& member : *members) {
    if (auto domain = read_parameter(member, context))
      space.parameters.push_back({member.key(), *std::move(domain)});
  }
  return space;
}

}  // namespace

search::Space read_native_space(const Field& field, search::Method method) {
  SpaceContext context{.for_grid = method == search::Method::grid};
  return read_group(field, context);
}

}  // namespace gpuherd::formats
