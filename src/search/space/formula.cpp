#include "search/space/formula.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>

#include "base/overloaded.hpp"
#include "base/text.hpp"

namespace gpuherd::search {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '.' || static_cast<unsigned char>(letter) >= 0x80;
}

}  // namespace

/// One function for each level of precedence, from the loosest.
class Formula::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(trim(text)) {}

  Result<Formula> parse() {
    GPUHERD_TRY(sum(0));
    if (rest_.starts_with('^')) return bad_input("there is no operator ^; write a power as **");
    if (!rest_.empty()) return expected("an operator (+ - * / // % **)");
    return std::move(formula_);
  }

 private:
  Status sum(int depth) {
    GPUHERD_TRY(product(depth));
    while (const Operation* operation = take_operator({"+", "-"})) {
      GPUHERD_TRY(product(depth));
      formula_.postfix_.emplace_back(Call{operation, 2});
    }
    return {};
  }

  Status product(int depth) {
    GPUHERD_TRY(factor(depth));
    while (const Operation* operation = take_operator({"*", "//", "/", "%"})) {
      GPUHERD_TRY(factor(depth));
      formula_.postfix_.emplace_back(Call{operation, 2});
    }
    return {};
  }

  /// A power binds tighter than a sign on its left, and looser than one on its right: `-2 ** -1` is -0.5.
  Status factor(int depth) {
    if (depth > max_formula_depth) {
      return bad_input("the formula is nested more than {} deep; derive a part on its own",
                       max_formula_depth);
    }
    const Operation* sign = take_operator({"+", "-"});
    if (sign == nullptr) GPUHERD_TRY(operand(depth));
    const Operation* operation = sign != nullptr ? sign : take_operator({"**"});
    if (operation == nullptr) return {};
    GPUHERD_TRY(factor(depth + 1));
    formula_.postfix_.emplace_back(Call{operation, sign != nullptr ? 1U : 2U});
    return {};
  }

  Status operand(int depth) {
    if (take("(")) {
      GPUHERD_TRY(sum(depth + 1));
      return take(")") ? Status() : Status(expected("an operator or )"));
    }
    if (rest_.starts_with('`')) {
      const std::size_t end = rest_.find('`', 1);
      if (end == std::string_view::npos) return bad_input("a ` is never closed; add one after the name");
      return input(advance(end + 1).substr(1, end - 1));
    }
    if (rest_.empty() || !is_in_name(rest_[0])) return expected("a number, a name or (");
    if (is_digit(rest_[0]) || rest_[0] == '.') return literal();
    const std::string_view name = advance(std::ranges::find_if_not(rest_, is_in_name) - rest_.begin());
    return take("(") ? call(name, depth) : input(name);
  }

  Status literal() {
    Number number;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number.value);
    if (end == rest_.data()) return expected("a number");
    const std::string_view digits = advance(end - rest_.data());
    number.integer = std::ranges::all_of(digits, is_digit);
    if (error != std::errc() || !number.is_sound()) {
      return bad_input("{} is out of range; give a number nearer to 1", clipped(digits, 40));
    }
    formula_.postfix_.emplace_back(number);
    return {};
  }

  Status input(std::string_view name) {
    std::vector<std::string>& names = formula_.names_;
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) names.emplace_back(name);
    formula_.postfix_.emplace_back(Input{index});
    return {};
  }

  Status call(std::string_view name, int depth) {
    const auto function = std::ranges::find(functions(), name, &Operation::name);
    if (function == functions().end()) {
      std::vector<std::string> known;
      for (const Operation& other : functions()) known.emplace_back(other.name);
      return bad_input("there is no function {}; use {}", printable(clipped(name, 40)), listed(known, "or"));
    }
    std::size_t count = 0;
    do {
      GPUHERD_TRY(sum(depth + 1));
      ++count;
    } while (take(","));
    if (!take(")")) return expected("an operator, a comma or )");
    if (count < function->min_operands) {
      return bad_input("{} has too few arguments; give it at least {}", name, function->min_operands);
    }
    if (count > function->max_operands) {
      return bad_input("{} has too many arguments; give it at most {}", name, function->max_operands);
    }
    formula_.postfix_.emplace_back(Call{&*function, count});
    return {};
  }

  const Operation* take_operator(std::initializer_list<std::string_view> symbols) {
    for (const std::string_view symbol : symbols) {
      if (take(symbol)) return &*std::ranges::find(operators(), symbol, &Operation::name);
    }
    return nullptr;
  }

  bool take(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    advance(symbol.size());
    return true;
  }

  std::string_view advance(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_ = trim(rest_.substr(length));
    return taken;
  }

  [[nodiscard]] Error expected(std::string_view what) const {
    if (rest_.empty()) return bad_input("the formula ends too soon; add {}", what);
    return bad_input("the formula cannot go on with \"{}\"; write {} there", printable(clipped(rest_, 20)),
                     what);
  }

  std::string_view rest_;
  Formula formula_;
};

Result<Formula> Formula::parse(std::string_view text) {
  if (text.size() <= max_formula_bytes) return Parser(text).parse();
  return bad_input("the formula is longer than {} bytes; derive a part on its own", max_formula_bytes);
}

std::optional<Number> Formula::evaluate(std::span<const Number> inputs) const {
  std::vector<Number> stack;
  stack.reserve(postfix_.size());
  for (const auto& step : postfix_) {
    const Number result = match(
        step, [](Number number) { return number; }, [&](Input input) { return inputs[input.index]; },
        [&](Call call) {
          const Number value = call.operation->apply(std::span(stack).last(call.operands));
          stack.resize(stack.size() - call.operands);
          return value;
        });
    if (!result.is_sound()) return std::nullopt;
    stack.push_back(result);
  }
  return stack.back();
}

}  // namespace gpuherd::search
