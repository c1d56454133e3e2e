#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "search/space/arithmetic.hpp"

namespace gpuherd::search {

constexpr std::size_t max_formula_bytes = 1'000;
/// Parentheses, signs and powers inside each other.
constexpr int max_formula_depth = 32;

/// An arithmetic expression in Python's syntax. A name may hold dots, and any character between backticks.
class Formula {
 public:
  /// The message gives the cause and the mend.
  static Result<Formula> parse(std::string_view text);

  /// The names that it reads, each once.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// `inputs` holds a number for each name. Nothing where Python would raise an error, as for a division
  /// by zero, or if any step gives a number that is not sound.
  [[nodiscard]] std::optional<Number> evaluate(std::span<const Number> inputs) const;

 private:
  class Parser;
  struct Input {
    std::size_t index = 0;
  };
  struct Call {
    const Operation* operation = nullptr;
    std::size_t operands = 0;
  };

  std::vector<std::string> names_;
  std::vector<std::variant<Number, Input, Call>> postfix_;
};

}  // namespace gpuherd::search
