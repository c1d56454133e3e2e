#include "formats/export/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/json.hpp"

namespace gpuherd::formats {
namespace {

/// Each trial's record repeats the choices, so those that the space does not list are bounded.
constexpr std::size_t max_unlisted = 100;

search::Interval hull(search::Interval one, search::Interval other) {
  return {std::min(one.low, other.low), std::max(one.high, other.high)};
}

}  // namespace

OptunaDistribution::OptunaDistribution(search::FlatParameter parameter) : parameter_(std::move(parameter)) {
  for (const std::string& choice : parameter_.choices) choices_.emplace(choice, choices_.size());
}

void OptunaDistribution::see(const Json& value) {
  if (choices_.size() <= parameter_.choices.size() + max_unlisted)
    choices_.emplace(json_text(value), choices_.size());
  only_numbers_ &= value.is_number();
  if (!value.is_number()) return;
  const auto number = value.get<double>();
  numbers_ = hull(numbers_.value_or(search::Interval{number, number}), {number, number});
  only_integers_ &=
      value.is_number_integer() && std::abs(number) <= static_cast<double>(search::max_exact_integer);
  on_steps_ &= parameter_.step && std::fmod(number, parameter_.step->size) == 0;
}

OptunaDistribution::Kind OptunaDistribution::fitting_kind() const {
  if (numbers_ && only_numbers_ && (parameter_.ranged || parameter_.choices.empty())) return Kind::range;
  // What a method adds, if it is no number, is a folder that each trial has to itself.
  if (parameter_.origin == search::FlatParameter::Origin::method) return Kind::none;
  if (choices_.size() <= parameter_.choices.size() + max_unlisted) return Kind::choices;
  return numbers_ ? Kind::range : Kind::none;
}

void OptunaDistribution::settle() {
  kind_ = fitting_kind();
  if (kind_ != Kind::none) text_ = json_text(kind_ == Kind::range ? range_json() : choices_json());
}

Json OptunaDistribution::range_json() const {
  const auto [low, high] = hull(*numbers_, parameter_.bounds.value_or(*numbers_));
  if (!only_integers_ || std::max(-low, high) > static_cast<double>(search::max_exact_integer)) {
    return {{"name", "FloatDistribution"},
            {"attributes",
             {{"low", low}, {"high", high}, {"log", parameter_.log && low > 0}, {"step", nullptr}}}};
  }
  const bool log = parameter_.log && std::ceil(low) >= 1;
  const bool has_step = !log && on_steps_ && parameter_.step->integer && parameter_.step->size <= high - low;
  const double step = has_step ? parameter_.step->size : 1;
  return {{"name", "IntDistribution"},
          {"attributes",
           {{"low", static_cast<std::int64_t>(std::ceil(low / step) * step)},
            {"high", static_cast<std::int64_t>(std::floor(high / step) * step)},
            {"log", log},
            {"step", static_cast<std::int64_t>(step)}}}};
}

Json OptunaDistribution::choices_json() const {
  Json choices(choices_.size(), nullptr);
  for (const auto& [text, index] : choices_) {
    const Result<Json> value = parse_json(text);
    choices[index] = value && value->is_primitive() ? *value : Json(text);
  }
  return {{"name", "CategoricalDistribution"}, {"attributes", {{"choices", std::move(choices)}}}};
}

std::optional<double> OptunaDistribution::internal(const Json& value) const {
  if (kind_ == Kind::choices) return static_cast<double>(choices_.at(json_text(value)));
  return kind_ == Kind::range && value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

}  // namespace gpuherd::formats
