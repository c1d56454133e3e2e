#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json_fwd.hpp"
#include "search/space/arithmetic.hpp"
#include "search/space/space.hpp"

namespace gpuherd::search {

/// A text that two values share exactly when they are equal, with 1 the same as 1.0 and keys in any order.
std::string key_of(const Json& value);

/// The member of `group` at a dotted path, or null. A name may itself hold dots.
const Json* member_at(const Json& group, std::string_view path);

/// A parameter's value as conditions and formulas see it: a number, or else its `key_of`.
using Value = std::variant<Number, std::string>;

Value value_from(const Json& json);

/// As in Python, `true` and `false` count as 1 and 0.
std::optional<Number> operand_from(const Value& value);

/// What a condition asks of a value.
struct ValueTest {
  explicit ValueTest(const Condition& condition);

  [[nodiscard]] bool passes(const Value& value) const;
  auto operator<=>(const ValueTest&) const = default;

  /// The values that pass, in order. If there are none, the bounds decide.
  std::vector<double> numbers;
  std::vector<std::string> keys;
  double min;
  double max;
};

}  // namespace gpuherd::search
