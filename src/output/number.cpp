#include "output/number.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "base/text.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

std::optional<double> take_real(std::string_view& text) {
  const bool negative = consume(text, '-');
  if (!negative) consume(text, '+');
  if (peek(text) == '.' && is_letter(peek(text, 1))) text.remove_prefix(1);  // YAML's `.nan` and `.inf`.
  if (peek(text) == '-') return std::nullopt;

  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(end - text.data());
  return negative ? -real : real;
}

/// Removes the `/10` of `3/10`.
std::optional<double> take_denominator(std::string_view& text) {
  std::string_view rest = skip_spaces(text);
  if (!consume(rest, '/')) return std::nullopt;
  rest = skip_spaces(rest);
  const std::size_t digits = rest.size() - skip_while(rest, is_digit).size();
  const std::optional<double> denominator = parse_real(rest.substr(0, digits));
  if (denominator.value_or(0) == 0) return std::nullopt;
  text = rest.substr(digits);
  return denominator;
}

/// Whether a number that `rest` follows is only the start of a word, version, date, time, list or path.
bool runs_on(std::string_view rest) {
  const char next = peek(rest, 1);
  switch (peek(rest)) {
    case '.':
    case '-': return is_alphanumeric(next);
    case ':':
    case ',': return is_digit(next);
    case '/':
    case '_': return true;
    default: return is_alphanumeric(peek(rest));
  }
}

/// Whether `np.float32` or the like holds a number, as `range` and `torch.Size` do not.
bool is_numeric_type(std::string_view type) {
  constexpr std::array<std::string_view, 6> kinds = {"tensor", "array", "float", "bfloat", "int", "uint"};
  const std::string name = lowercase(type.substr(type.rfind('.') + 1));
  const auto is_kind = [&](std::string_view kind) {
    return name.starts_with(kind) && skip_while(std::string_view(name).substr(kind.size()), is_digit).empty();
  };
  return std::ranges::any_of(kinds, is_kind);
}

/// Removes `0.5`, `[0.5]` or `[[0.5]]`.
std::optional<Number> take_only_element(std::string_view& text) {
  std::string_view rest = text;
  int depth = 0;
  while (consume(rest, '[')) ++depth;
  const std::optional<Number> number = take_bare_number(rest);
  while (depth > 0 && consume(rest, ']')) --depth;
  if (!number || depth > 0) return std::nullopt;
  text = rest;
  return number;
}

std::optional<Number> take_quoted(std::string_view& text) {
  std::string_view rest = text.substr(1);
  const std::optional<Number> number = take_bare_number(rest);
  consume(rest, '%');
  if (!number || !consume(rest, text.front())) return std::nullopt;
  text = rest;
  return number;
}

/// Removes a wrapper whose bracket opens at `bracket` and whose number starts at `content`.
std::optional<Number> take_wrapped(std::string_view& text, std::size_t bracket, std::size_t content) {
  std::string_view inside = skip_spaces(text.substr(content));
  const std::optional<Number> number = take_only_element(inside);
  if (number) text.remove_prefix(bracket + bracketed_length(text.substr(bracket)));
  return number;
}

}  // namespace

std::optional<Number> take_bare_number(std::string_view& text) {
  std::string_view rest = text;
  const std::optional<double> amount = take_real(rest);
  if (!amount) return std::nullopt;
  const bool whole = skip_while(text, is_digit).size() == rest.size();
  const Number number{*amount, whole ? take_denominator(rest) : std::nullopt};
  if (runs_on(rest)) return std::nullopt;
  text = rest;
  return number;
}

std::optional<Number> take_number(std::string_view& text) {
  constexpr std::string_view numpy_array = R"({"__ndarray__":)";  // As the `nni` package serialises one.
  if (const std::optional<Number> number = take_only_element(text)) return number;
  if (is_quote(peek(text))) return take_quoted(text);
  if (text.starts_with(numpy_array)) return take_wrapped(text, 0, numpy_array.size());

  const std::size_t type = word_length(text);
  if (peek(text, type) != '(' || !is_numeric_type(text.substr(0, type))) return std::nullopt;
  return take_wrapped(text, type, type + 1);
}

std::optional<std::int64_t> as_count(std::optional<double> number) {
  if (number && *number >= 0 && *number < 0x1p63) return static_cast<std::int64_t>(*number);
  return std::nullopt;
}

}  // namespace gpuherd::output
