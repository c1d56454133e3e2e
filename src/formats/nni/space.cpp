#include "formats/nni/space.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "formats/domains.hpp"
#include "formats/keys.hpp"

namespace gpuherd::formats {
namespace {

using search::Domain;

constexpr std::array<std::string_view, 10> types{"choice",     "randint",     "uniform", "quniform",
                                                 "loguniform", "qloguniform", "normal",  "qnormal",
                                                 "lognormal",  "qlognormal"};

struct Declaration {
  std::string_view type;
  Field value;
};

std::optional<Declaration> read_declaration(const Field& field) {
  if (!field.is_mapping()) {
    return field.fault("a parameter needs a _type and a _value; write it as {}",
                       R"({"_type": "choice", "_value": [1, 2]})");
  }
  Keys keys(field);
  const auto type_field = keys.require("_type", "name one, such as choice or uniform");
  const auto value = keys.require("_value", "list the options or the bounds");
  keys.finish(Keys::Unknown::warning);
  const auto type = type_field ? type_field->one_of(types) : std::nullopt;
  if (!type || !value) return std::nullopt;
  return Declaration{*type, *value};
}

std::optional<Domain> read_domain(const Field& field);

search::Group read_group(const Field& field, bool is_option) {
  search::Group group;
  for (const Field& member : field.members().value_or(std::vector<Field>())) {
    const bool is_name = member.key() == "_name";
    if (is_name && !is_option) continue;
    std::optional<Domain> domain = is_name ? read_constant(member) : read_domain(member);
    // A trial gets `_name` first, wherever it was written.
    const auto place = is_name ? group.parameters.begin() : group.parameters.end();
    if (domain) group.parameters.insert(place, {member.key(), *std::move(domain)});
  }
  return group;
}

bool holds_declaration(const Field& option) {
  const auto declares = [](const Field& field) { return field.has("_type") && field.has("_value"); };
  return option.is_mapping() && (declares(option) || std::ranges::any_of(*option.members(), declares));
}

std::optional<Domain> read_choice(const Field& value) {
  const std::vector<Field> options = value.is_list() ? *value.items() : std::vector<Field>();
  if (!options.empty() &&
      std::ranges::all_of(options, [](const Field& option) { return option.has("_name"); })) {
    search::Choice choice;
    for (const Field& option : options) choice.options.push_back({read_group(option, true)});
    return Domain{std::move(choice)};
  }
  if (std::ranges::any_of(options, holds_declaration)) {
    value.warn(
        "the parameters inside these options are passed on as they are; to search them, give every option "
        "a _name");
  }
  std::optional<search::Choice> choice = read_constants(value);
  if (!choice) return std::nullopt;
  return Domain{*std::move(choice)};
}

std::optional<std::vector<double>> read_numbers(const Declaration& declaration) {
  const auto& [type, value] = declaration;
  const bool stepped = type.starts_with('q');
  const std::size_t wanted = stepped ? 3 : 2;
  if (!value.is_list() || value.node().children.size() != wanted) {
    return value.fault("{} takes a list of {} numbers; give [{}{}]", type, wanted,
                       type.ends_with("normal") ? "mu, sigma" : "low, high", stepped ? ", q" : "");
  }
  std::vector<double> numbers;
  for (const std::vector<Field> items = *value.items(); const Field& item : items) {
    if (const auto number = item.number()) numbers.push_back(*number);
  }
  if (numbers.size() < wanted) return std::nullopt;
  return numbers;
}

std::optional<Domain> read_randint(const Field& value, double low, double high) {
  if (std::ceil(low) >= std::ceil(high)) {
    return value.fault(
        "randint leaves out its upper bound, so [{}, {}] holds no integer; raise the upper bound", low, high);
  }
  // Far enough out for `check_range` to refuse, and near enough to convert.
  const auto ceiling = [](double bound) {
    return static_cast<std::int64_t>(std::clamp(std::ceil(bound), -1e18, 1e18));
  };
  return checked_range(value, search::Integers{ceiling(low), ceiling(high) - 1});
}

std::optional<Domain> read_range(const Declaration& declaration) {
  const auto& [type, value] = declaration;
  const std::optional<std::vector<double>> numbers = read_numbers(declaration);
  if (!numbers) return std::nullopt;
  const double first = (*numbers)[0];
  const double second = (*numbers)[1];
  if (type == "randint") return read_randint(value, first, second);

  const bool log = type.find("log") != std::string_view::npos;
  const bool normal = type.ends_with("normal");
  std::optional<search::Step> step;
  if (type.starts_with('q')) step = search::Step{.size = numbers->back(), .clip = !normal};
  if (normal) return checked_range(value, search::Normal{first, second, log, step});
  // Equal bounds are how NNI's users pin a parameter.
  if (first == second && (!log || first > 0)) return Domain{search::Constant{real_text(first)}};
  return checked_range(value, search::Uniform{first, second, log, step});
}

std::optional<Domain> read_domain(const Field& field) {
  const std::optional<Declaration> declaration = read_declaration(field);
  if (!declaration) return std::nullopt;
  return declaration->type == "choice" ? read_choice(declaration->value) : read_range(*declaration);
}

}  // namespace

search::Space read_nni_space(const Field& field) { return read_group(field, false); }

search::Space read_nni_batch_space(const Field& field) {
  const std::optional<std::vector<Field>> members = field.members();
  if (!members) return {};
  const auto declaration = members->size() == 1 ? read_declaration(members->front()) : std::nullopt;
  if (members->size() != 1 || (declaration && declaration->type != "choice")) {
    field.fault(
        "the Batch tuner takes exactly one choice; list each trial's parameters as one of its options");
    return {};
  }
  std::optional<search::Choice> choice = declaration ? read_constants(declaration->value) : std::nullopt;
  if (!choice) return {};
  for (const std::vector<Field> options = *declaration->value.items(); const Field& option : options) {
    if (!option.is_mapping())
      option.fault("an option of the Batch tuner is a trial's parameters; give a mapping");
  }
  return {{{members->front().key(), Domain{*std::move(choice)}}}};
}

}  // namespace gpuherd::formats
