#include "formats/native/distribution.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "formats/domains.hpp"
#include "search/space/scale.hpp"

namespace gpuherd::formats {
namespace {

using search::Domain;

constexpr std::string_view weighted = "categorical_w_probabilities";

/// In binary, 0.3 / 0.1 falls short of 3.
constexpr double step_tolerance = 1e-9;

constexpr auto distributions = std::to_array<std::string_view>(
    {"constant", "categorical", weighted, "int_uniform", "uniform", "q_uniform", "log_uniform",
     "q_log_uniform", "log_uniform_values", "q_log_uniform_values", "inv_log_uniform",
     "inv_log_uniform_values", "normal", "q_normal", "log_normal", "q_log_normal", "beta", "q_beta"});

constexpr auto argument_names = std::to_array<std::string_view>(
    {"values", "probabilities", "min", "max", "step", "q", "mu", "sigma", "a", "b"});

class DistributionReader {
 public:
  DistributionReader(const Field& parameter, Keys& keys, SpaceContext& context)
      : parameter_(parameter), context_(context), stated_(keys.take("distribution")) {
    if (const auto value = keys.take_any("value")) unused_.emplace("value", *value);
    for (const std::string_view name : argument_names) {
      if (const auto argument = keys.take(name)) unused_.emplace(name, *argument);
    }
    const std::size_t faults = parameter.report().fault_count();
    keys.finish();
    has_unknown_key_ = parameter.report().fault_count() > faults;
  }

  std::optional<Domain> read() {
    const std::optional<std::string_view> name = stated_ ? stated_name() : implied_name();
    if (!name) return std::nullopt;
    name_ = *name;
    std::optional<Domain> domain = read_named();
    if (domain) report_unused();
    return domain;
  }

 private:
  /// What other tools call `loguniform` takes values as its bounds, which the nearest name here does not.
  std::optional<std::string_view> stated_name() const {
    const std::string word = lowercase(trim(stated_->node().text));
    const auto* same = std::ranges::find(distributions, folded_key(word), folded_key);
    const std::optional<std::string> nearest = same != distributions.end()
                                                   ? std::optional(std::string(*same))
                                                   : nearest_spelling(word, distributions);
    if (!nearest || *nearest == word || !nearest->ends_with("log_uniform"))
      return stated_->one_of(distributions);
    return stated_->fault("\"{}\" is not known; did you mean {}_values?", stated_->node().text, *nearest);
  }

  std::optional<std::string_view> implied_name() const {
    if (unused_.contains("value")) return "constant";
    if (unused_.contains("values")) return unused_.contains("probabilities") ? weighted : "categorical";
    if (unused_.contains("min") && unused_.contains("max")) {
      return unused_.at("min").is_integer() && unused_.at("max").is_integer() ? "int_uniform" : "uniform";
    }
    if (has_unknown_key_) return std::nullopt;
    return parameter_.fault("this parameter has no values; give it value, values, or min and max");
  }

  std::optional<Domain> read_named() {
    if (name_ == "constant") {
      const std::optional<Field> value = required("value");
      return value ? read_constant(*value) : std::nullopt;
    }
    if (unused_.contains("step") && (name_ == "int_uniform" || name_ == "uniform")) return read_stepped();
    if (name_ == "int_uniform") return read_integers();
    if (name_ == "categorical" || (name_ == weighted && !context_.for_grid)) return read_categorical();
    if (context_.for_grid && name_ != "q_uniform") {
      return parameter_.fault(
          "a grid cannot list the values of {}; give values, int_uniform or q_uniform, or a plain range with "
          "a step",
          name_);
    }
    if (name_.ends_with("beta")) return read_beta();
    return name_.ends_with("normal") ? read_normal() : read_uniform();
  }

  std::optional<Domain> read_categorical() {
    const std::optional<Field> values = required("values");
    std::optional<search::Choice> choice = values ? read_constants(*values) : std::nullopt;
    if (choice && name_ == weighted) choice = with_weights(*choice);
    if (!choice) return std::nullopt;
    return Domain{*std::move(choice)};
  }

  std::optional<search::Choice> with_weights(const search::Choice& choice) {
    const std::optional<Field> list = required("probabilities");
    const std::optional<std::vector<Field>> items = list ? list->items() : std::nullopt;
    if (!items) return std::nullopt;
    if (items->size() != choice.options.size()) {
      return list->fault("there are {} of these for {}; give one for each", items->size(),
                         counted(std::ssize(choice.options), "value"));
    }
    search::Choice possible;
    double total = 0;
    for (std::size_t at = 0; at < items->size(); ++at) {
      const std::optional<double> weight = (*items)[at].number();
      if (!weight) return std::nullopt;
      if (*weight < 0) return (*items)[at].fault("{} is no probability; give one from 0 to 1", *weight);
      if (*weight == 0) continue;
      total += *weight;
      possible.options.push_back(choice.options[at]);
      possible.weights.push_back(*weight);
    }
    if (std::abs(total - 1) > 0.015)
      return list->fault("these add up to {:.6g}; make them add up to 1", total);
    return possible;
  }

  std::optional<Domain> read_integers() {
    const auto bound = [&](std::string_view name) {
      const std::optional<Field> field = required(name);
      return field ? field->integer(-search::max_exact_integer, search::max_exact_integer) : std::nullopt;
    };
    const std::optional<std::int64_t> min = bound("min");
    const std::optional<std::int64_t> max = bound("max");
    if (!min || !max) return std::nullopt;
    if (!stated_ && *min == 0 && *max == 1) {
      parameter_.warn("whole bounds give only the integers 0 and 1; for all between, write 0.0 and 1.0");
    }
    return checked_range(parameter_, search::Integers{*min, *max});
  }

  std::optional<Domain> read_uniform() {
    const std::optional<double> min = number("min");
    const std::optional<double> max = number("max");
    const std::optional<search::Step> step = read_q();
    if (!min || !max) return std::nullopt;
    search::Uniform range{*min, *max, is_logarithmic(), step};
    if (name_ == "log_uniform_values" && unused_.contains("step")) {
      const bool integer =
          unused_.at("step").is_integer() && std::trunc(*min) == *min && std::trunc(*max) == *max;
      range.step = search::Step{.size = number("step").value_or(1), .clip = true, .integer = integer};
    }
    if (range.log && !name_.ends_with("_values") && *min < *max) {
      const bool inverse = name_.starts_with("inv_");
      range.low = std::exp(inverse ? -*max : *min);
      range.high = std::exp(inverse ? -*min : *max);
      if (range.low == 0 || std::isinf(range.high)) {
        return parameter_.fault("{0} takes its bounds as exponents, and these are too large; use {0}_values",
                                name_);
      }
      parameter_.warn(
          "{0} takes its bounds as exponents, so it draws from {1:.5g} to {2:.5g}; to give the values "
          "themselves, use {0}_values",
          name_, range.low, range.high);
    }
    std::optional<Domain> domain = checked_range(parameter_, range);
    if (domain && step && !context_.for_grid && range.low > 0 && range.low < step->size / 2) {
      parameter_.warn(
          "values below {:g} round to 0, since q is {:g}; to avoid that, give a q of at most {:g}",
          step->size / 2, step->size, range.low);
    }
    // W&B's grid starts at the lower bound, and stops before the upper one.
    return domain && context_.for_grid ? list_steps(range, (range.high - range.low) / range.step->size)
                                       : domain;
  }

  /// `min`, `min` + `step` and so on, as far as `max`.
  std::optional<Domain> read_stepped() {
    const bool integer = name_ == "int_uniform" && (stated_ || unused_.at("step").is_integer());
    const std::optional<double> min = number("min");
    const std::optional<double> max = number("max");
    const std::optional<double> size = number("step");
    if (!min || !max || !size) return std::nullopt;
    search::Uniform range{*min, *max, false, search::Step{*size, true, integer, true}};
    if (!checked_range(parameter_, range)) return std::nullopt;
    const double steps = std::floor((*max - *min) / *size + step_tolerance);
    if (steps < 1) return parameter_.fault("a step of {} goes past max at once; give a smaller one", *size);
    range.high = search::stepped(*min, *size, steps);
    return context_.for_grid ? list_steps(range, steps + 1) : checked_range(parameter_, range);
  }

  /// The values that lie fewer than `steps` steps above the lower bound.
  std::optional<Domain> list_steps(const search::Uniform& range, double steps) {
    if (context_.grid_steps + steps > max_grid_steps) {
      return parameter_.fault("a grid takes at most {} steps of ranges in all; raise {}", max_grid_steps,
                              range.step->from_low ? "step" : "q");
    }
    const bool integers = range.step->integer && std::trunc(range.low) == range.low;
    search::Choice choice;
    for (int at = 0; at == 0 || at < steps - step_tolerance; ++at) {
      const double value = search::stepped(range.low, range.step->size, at);
      choice.options.push_back(
          {search::Constant{integers ? std::to_string(std::llround(value)) : real_text(value)}});
    }
    context_.grid_steps += static_cast<int>(choice.options.size());
    return Domain{std::move(choice)};
  }

  std::optional<Domain> read_normal() {
    const std::optional<double> mu = unused_.contains("mu") ? number("mu") : 0.0;
    const std::optional<double> sigma = unused_.contains("sigma") ? number("sigma") : 1.0;
    const std::optional<search::Step> step = read_q();
    if (!mu || !sigma) return std::nullopt;
    return checked_range(parameter_, search::Normal{*mu, *sigma, is_logarithmic(), step});
  }

  std::optional<Domain> read_beta() {
    const std::optional<double> a = unused_.contains("a") ? number("a") : 1.0;
    const std::optional<double> b = unused_.contains("b") ? number("b") : 1.0;
    const std::optional<search::Step> step = read_q();
    if (!a || !b) return std::nullopt;
    return checked_range(parameter_, search::Beta{*a, *b, step});
  }

  std::optional<search::Step> read_q() {
    if (!name_.starts_with("q_")) return std::nullopt;
    if (!unused_.contains("q")) return search::Step{.integer = true};
    const bool integer = unused_.at("q").is_integer();
    return search::Step{.size = number("q").value_or(1), .integer = integer};
  }

  [[nodiscard]] bool is_logarithmic() const { return name_.find("log_") != std::string_view::npos; }

  std::optional<Field> required(std::string_view name) {
    if (const auto argument = unused_.extract(name)) return argument.mapped();
    if (has_unknown_key_) return std::nullopt;  // That is likely to be this one, misspelt.
    return parameter_.fault("{} needs the key {}; add it", name_, name);
  }

  std::optional<double> number(std::string_view name) {
    const std::optional<Field> field = required(name);
    return field ? field->number() : std::nullopt;
  }

  void report_unused() const {
    for (const auto& [name, field] : unused_) {
      if (stated_) {
        field.warn("this has no effect on {}; remove it", name_);
      } else {
        field.fault("the other keys mean {}, which has no {}; remove it, or name a distribution", name_,
                    name);
      }
    }
  }

  const Field& parameter_;
  SpaceContext& context_;
  std::optional<Field> stated_;
  std::map<std::string_view, Field> unused_;
  bool has_unknown_key_ = false;
  std::string_view name_;
};

}  // namespace

std::optional<Domain> read_distribution(const Field& parameter, Keys& keys, SpaceContext& context) {
  return DistributionReader(parameter, keys, context).read();
}

}  // namespace gpuherd::formats
