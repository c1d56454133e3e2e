#pragma once

#include <cstddef>
#include <span>
#include <string_view>

// The operators and functions of a formula, with Python's meaning.

namespace gpuherd::search {

/// An integer or a float. What Python would raise an error for is NaN.
struct Number {
  double value = 0;
  bool integer = false;

  /// Whether it is finite and, if an integer, exact.
  [[nodiscard]] bool is_sound() const;
};

struct Operation {
  std::string_view name;
  std::size_t min_operands = 0;
  std::size_t max_operands = 0;
  Number (*apply)(std::span<const Number> operands) = nullptr;
};

/// `+` and `-` take one operand or two.
std::span<const Operation> operators();
std::span<const Operation> functions();

}  // namespace gpuherd::search
