#include "output/report.hpp"

#include <algorithm>

namespace gpuherd::output {

bool same_name(std::string_view a, std::string_view b) {
  const auto joins = [](char letter) { return letter == '/' || letter == '_' || letter == ' '; };
  return std::ranges::equal(a, b, [&](char x, char y) { return x == y || (joins(x) && joins(y)); });
}

std::optional<double> find_value(const std::vector<Value>& values, std::string_view name) {
  for (const Value& value : values) {
    if (same_name(value.name, name)) return value.number;
  }
  return std::nullopt;
}

}  // namespace gpuherd::output
