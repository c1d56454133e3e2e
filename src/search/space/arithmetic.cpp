#include "search/space/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "search/space/space.hpp"

namespace gpuherd::search {
namespace {

using Operands = std::span<const Number>;

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();
constexpr Number undefined{std::numeric_limits<double>::quiet_NaN()};

Number whole(double value) { return {value + 0.0, true}; }  // The sum turns -0.0 into 0.0.

/// An integer if all the operands are.
Number like(Operands x, double value) {
  return std::ranges::all_of(x, &Number::integer) ? whole(value) : Number{value};
}

/// It has the sign of the divisor.
double modulo(double dividend, double divisor) {
  const double rest = std::fmod(dividend, divisor);
  if (rest == 0) return std::copysign(0.0, divisor);
  return (rest < 0) == (divisor < 0) ? rest : rest + divisor;
}

/// The floor of the exact quotient. `floor(1 / 0.1)` is 10, though 0.1 goes into 1 only nine times.
double floor_quotient(double dividend, double divisor) {
  const double rest = std::fmod(dividend, divisor);
  const bool is_below = rest != 0 && (rest < 0) != (divisor < 0);
  return std::round((dividend - rest) / divisor) - (is_below ? 1 : 0);
}

Number power(Operands x) {
  const double value = std::pow(x[0].value, x[1].value);
  return x[1].value < 0 ? Number{value} : like(x, value);
}

Number rounded(Operands x) {
  if (x.size() == 1) return whole(std::nearbyint(x[0].value));
  if (!x[1].integer) return undefined;
  // No double has a digit outside these places.
  const int places = static_cast<int>(std::clamp(x[1].value, -308.0, 340.0));
  if (places >= 0) {
    return like(x, parse_real(strfmt("{:.{}f}", x[0].value, places)).value_or(undefined.value));
  }
  return like(x, x[0].value - std::remainder(x[0].value, std::pow(10, -places)));
}

Number logarithm(Operands x) {
  if (x.size() == 1) return {std::log(x[0].value)};
  return x[1].value > 0 ? Number{std::log(x[0].value) / std::log(x[1].value)} : undefined;
}

constexpr auto all_operators = std::to_array<Operation>({
    {"+", 1, 2, [](Operands x) { return x.size() == 1 ? x[0] : like(x, x[0].value + x[1].value); }},
    {"-", 1, 2, [](Operands x) { return like(x, x.size() == 1 ? -x[0].value : x[0].value - x[1].value); }},
    {"*", 2, 2, [](Operands x) { return like(x, x[0].value * x[1].value); }},
    {"/", 2, 2, [](Operands x) { return Number{x[0].value / x[1].value}; }},
    {"//", 2, 2, [](Operands x) { return like(x, floor_quotient(x[0].value, x[1].value)); }},
    {"%", 2, 2, [](Operands x) { return like(x, modulo(x[0].value, x[1].value)); }},
    {"**", 2, 2, power},
});

constexpr auto all_functions = std::to_array<Operation>({
    {"min", 2, any_number, [](Operands x) { return std::ranges::min(x, {}, &Number::value); }},
    {"max", 2, any_number, [](Operands x) { return std::ranges::max(x, {}, &Number::value); }},
    {"abs", 1, 1, [](Operands x) { return like(x, std::abs(x[0].value)); }},
    {"round", 1, 2, rounded},
    {"int", 1, 1, [](Operands x) { return whole(std::trunc(x[0].value)); }},
    {"float", 1, 1, [](Operands x) { return Number{x[0].value}; }},
    {"floor", 1, 1, [](Operands x) { return whole(std::floor(x[0].value)); }},
    {"ceil", 1, 1, [](Operands x) { return whole(std::ceil(x[0].value)); }},
    {"sqrt", 1, 1, [](Operands x) { return Number{std::sqrt(x[0].value)}; }},
    {"exp", 1, 1, [](Operands x) { return Number{std::exp(x[0].value)}; }},
    {"log", 1, 2, logarithm},
    {"log2", 1, 1, [](Operands x) { return Number{std::log2(x[0].value)}; }},
    {"log10", 1, 1, [](Operands x) { return Number{std::log10(x[0].value)}; }},
});

}  // namespace

bool Number::is_sound() const {
  return integer ? std::abs(value) <= static_cast<double>(max_exact_integer) : std::isfinite(value);
}

std::span<const Operation> operators() { return all_operators; }
std::span<const Operation> functions() { return all_functions; }

}  // namespace gpuherd::search
