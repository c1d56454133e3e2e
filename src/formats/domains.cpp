#include "formats/domains.hpp"

#include "base/json.hpp"

namespace gpuherd::formats {

std::optional<search::Domain> read_constant(const Field& field) {
  const std::optional<Json> value = field.json();
  if (!value) return std::nullopt;
  if (value->is_string() && value->get_ref<const std::string&>().find('\0') != std::string::npos) {
    return field.fault("this holds a NUL character, which no argument can; remove it");
  }
  return search::Domain{search::Constant{json_text(*value)}};
}

std::optional<search::Choice> read_constants(const Field& list) {
  const std::optional<std::vector<Field>> items = list.items();
  if (!items) return std::nullopt;
  if (items->empty()) return list.fault("there is nothing to choose from; list at least one value");
  search::Choice choice;
  for (const Field& item : *items) {
    if (auto option = read_constant(item)) choice.options.push_back(*std::move(option));
  }
  if (choice.options.size() < items->size()) return std::nullopt;
  return choice;
}

}  // namespace gpuherd::formats
