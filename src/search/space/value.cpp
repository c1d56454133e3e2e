#include "search/space/value.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::search {

std::string key_of(const Json& value) {
  if (value.is_number_float()) {
    const auto number = value.get<double>();
    if (std::trunc(number) == number && std::abs(number) < 0x1p63) {
      return std::to_string(static_cast<std::int64_t>(number));
    }
  }
  if (value.is_primitive()) return json_text(value);
  std::vector<std::string> parts;
  for (const auto& [name, member] : value.items()) {
    parts.push_back((value.is_object() ? json_text(name) + ":" : "") + key_of(member));
  }
  if (value.is_array()) return strfmt("[{}]", join(parts, ","));
  std::ranges::sort(parts);
  return strfmt("{{{}}}", join(parts, ","));
}

const Json* member_at(const Json& group, std::string_view path) {
  if (!group.is_object()) return nullptr;
  const auto& members = group.get_ref<const Json::object_t&>();
  for (const auto& [name, value] : members) {
    if (name == path) return &value;
  }
  for (const auto& [name, value] : members) {
    if (!path.starts_with(name + ".")) continue;
    if (const Json* inner = member_at(value, path.substr(name.size() + 1))) return inner;
  }
  return nullptr;
}

Value value_from(const Json& json) {
  if (json.is_number()) return Number{json.get<double>(), json.is_number_integer()};
  return key_of(json);
}

std::optional<Number> operand_from(const Value& value) {
  const auto* key = std::get_if<std::string>(&value);
  if (key == nullptr) return std::get<Number>(value);
  if (*key != "true" && *key != "false") return std::nullopt;
  return Number{*key == "true" ? 1.0 : 0.0, true};
}

ValueTest::ValueTest(const Condition& condition)
    : min(condition.min.value_or(std::numeric_limits<double>::lowest())),
      max(condition.max.value_or(std::numeric_limits<double>::max())) {
  for (const std::string& text : condition.values) {
    const Json value = Json::parse(text);
    if (value.is_number()) {
      numbers.push_back(value.get<double>());
    } else {
      keys.push_back(key_of(value));
    }
  }
  std::ranges::sort(numbers);
  std::ranges::sort(keys);
}

bool ValueTest::passes(const Value& value) const {
  const auto* number = std::get_if<Number>(&value);
  if (number == nullptr) return std::ranges::binary_search(keys, std::get<std::string>(value));
  if (numbers.empty() && keys.empty()) return number->value >= min && number->value <= max;
  return std::ranges::binary_search(numbers, number->value);
}

}  // namespace gpuherd::search
