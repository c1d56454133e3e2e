#include "formats/native_space.hpp"

#include "formats/distribution.hpp"
#include "formats/keys.hpp"

namespace gpuherd::formats {
namespace {

using Flags = std::map<std::string, std::string>;

search::Group read_group(const Field& field, search::Method method, Flags* flags);

/// `flags` is null inside a group, which goes on the command line as one argument.
std::optional<search::Domain> read_parameter(const Field& field, search::Method method, Flags* flags) {
  if (field.key().empty() || field.key().find('\0') != std::string::npos) {
    return field.fault("a parameter's name is empty or holds a NUL character; rename it");
  }
  if (field.is_list()) return field.fault("a parameter is a mapping; write the list as {{values: [...]}}");
  if (!field.is_mapping()) return field.fault("a parameter is a mapping; write one value as {{value: ...}}");

  Keys keys(field);
  if (const auto flag = keys.take("flag"); flag && flags == nullptr) {
    flag->fault(
        "only a top-level parameter has a flag; remove it, and put ${{params.GROUP.NAME}} in the command");
  } else if (const auto spelling = flag ? flag->text() : std::nullopt) {
    (*flags)[field.key()] = *spelling;
  }
  const auto inner = keys.take("parameters");
  if (!inner) return read_distribution(field, keys, method);
  keys.finish();
  return search::Domain{read_group(*inner, method, nullptr)};
}

search::Group read_group(const Field& field, search::Method method, Flags* flags) {
  const std::optional<std::vector<Field>> members = field.members();
  if (!members) return {};
  if (members->empty()) field.fault("there is no parameter here; add one, as in lr: {{values: [0.1, 0.01]}}");
  search::Group group;
  for (const Field& member : *members) {
    if (auto domain = read_parameter(member, method, flags)) {
      group.parameters.push_back({member.key(), *std::move(domain)});
    }
  }
  return group;
}

}  // namespace

NativeSpace read_native_space(const Field& field, search::Method method) {
  NativeSpace native;
  native.space = read_group(field, method, &native.flags);
  return native;
}

}  // namespace gpuherd::formats
