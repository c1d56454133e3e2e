#include "output/values.hpp"

#include <string>

namespace gpuherd::output {
namespace {

bool overwrite(std::vector<Value>& values, std::string_view name, double number) {
  for (Value& value : values) {
    if (!same_name(value.name, name)) continue;
    value.number = number;
    return true;
  }
  return false;
}

}  // namespace

void set_value(std::vector<Value>& values, std::string_view name, double number, std::size_t limit) {
  if (name.size() > max_name_bytes || overwrite(values, name, number) || values.size() >= limit) return;
  values.push_back({std::string(name), number});
}

void set_declared(std::vector<Value>& values, std::string_view name, double number) {
  if (!overwrite(values, name, number)) values.push_back({std::string(name), number});
}

const std::string* find_other(const Objective& objective, std::string_view name) {
  for (const std::string& other : objective.others) {
    if (same_name(other, name)) return &other;
  }
  return nullptr;
}

void drop_outdated(std::vector<Value>& values, const std::vector<Value>& newer) {
  std::erase_if(values, [&](const Value& value) { return find_value(newer, value.name).has_value(); });
}

}  // namespace gpuherd::output
