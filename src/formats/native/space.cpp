#include "formats/native/space.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "formats/arguments.hpp"
#include "formats/domains.hpp"
#include "formats/keys.hpp"
#include "formats/native/distribution.hpp"
#include "search/space/link_faults.hpp"

namespace gpuherd::formats {
namespace {

constexpr std::size_t max_flag_bytes = 200;

/// A value, a list of values, or bounds.
search::Condition read_condition(const Field& field) {
  search::Condition condition{field.key()};
  std::optional<search::Choice> values;
  if (field.is_mapping()) {
    Keys keys(field);
    if (const auto min = keys.take("min")) condition.min = min->number();
    if (const auto max = keys.take("max")) condition.max = max->number();
    for (const std::string_view name : {"value", "values"}) {
      keys.redirect(name, "write a value or a list straight after the parameter's name");
    }
    keys.finish();
    if (field.node().children.empty()) field.fault("this asks for nothing; give a value, a list, min or max");
  } else if (field.is_list()) {
    values = read_constants(field);
  } else if (const auto value = read_constant(field)) {
    values = search::Choice{{*value}};
  }
  if (!values) return condition;
  for (const search::Domain& value : values->options) {
    condition.values.push_back(std::get<search::Constant>(value.kind).json);
  }
  return condition;
}

std::vector<Field> conditions_in(const std::optional<Field>& when) {
  if (!when) return {};
  if (when->is_mapping()) return *when->members();
  when->fault("conditions are a mapping; write them as in {{optimizer: sgd, layers: {{min: 2}}}}");
  return {};
}

bool is_boolean(const search::Domain& domain) {
  if (const auto* choice = std::get_if<search::Choice>(&domain.kind))
    return std::ranges::all_of(choice->options, is_boolean);
  const auto* constant = std::get_if<search::Constant>(&domain.kind);
  return constant != nullptr && (constant->json == "true" || constant->json == "false");
}

class SpaceReader {
 public:
  SpaceReader(search::Method method, std::map<std::string, std::string>& flags)
      : context_{.for_grid = method == search::Method::grid}, flags_(flags) {}

  search::Space read(const Field& field) {
    const std::size_t faults = field.report().fault_count();
    search::Space space = read_group(field, false);
    // A parameter with a fault is missing from the space, and would be reported again as unknown.
    if (field.report().fault_count() > faults) return space;
    for (const auto& [path, condition, message] : search::link_faults(space)) {
      const Written& written = dependents_.at(path);
      (condition ? written.conditions[*condition] : written.whole).fault("{}", message);
    }
    return space;
  }

 private:
  /// Where a parameter that depends on others was written.
  struct Written {
    Field whole;
    std::vector<Field> conditions;
  };

  search::Group read_group(const Field& field, bool is_conditional) {
    const std::optional<std::vector<Field>> members = field.members();
    if (!members) return {};
    if (members->empty())
      field.fault("there is no parameter here; add one, as in lr: {{values: [0.1, 0.01]}}");
    search::Group group;
    for (const Field& member : *members) {
      path_.push_back(member.key());
      if (auto parameter = read_parameter(member, is_conditional))
        group.parameters.push_back(*std::move(parameter));
      path_.pop_back();
    }
    return group;
  }

  std::optional<search::Parameter> read_parameter(const Field& field, bool is_conditional) {
    if (field.key().empty() || field.key().find('\0') != std::string::npos) {
      return field.fault("a parameter's name is empty or holds a NUL character; rename it");
    }
    if (field.is_list()) return field.fault("a parameter is a mapping; write the list as {{values: [...]}}");
    if (!field.is_mapping())
      return field.fault("a parameter is a mapping; write one value as {{value: ...}}");

    Keys keys(field);
    const std::optional<Field> flag = keys.take("flag");
    const std::vector<Field> conditions = conditions_in(keys.take("when"));
    is_conditional |= !conditions.empty();
    std::vector<search::Condition> when(conditions.size());
    std::ranges::transform(conditions, when.begin(), read_condition);

    std::optional<search::Domain> domain = read_domain(field, keys, is_conditional);
    if (!domain) return std::nullopt;
    const bool is_derived = std::holds_alternative<search::Derived>(domain->kind);
    if (flag) read_flag(*flag, *domain, is_conditional || is_derived);
    if (is_conditional || is_derived) remember({field, conditions});
    return search::Parameter{field.key(), *std::move(domain), std::move(when)};
  }

  std::optional<search::Domain> read_domain(const Field& field, Keys& keys, bool is_conditional) {
    if (const std::optional<Field> group = keys.take("parameters")) {
      keys.finish();
      return search::Domain{read_group(*group, is_conditional)};
    }
    const std::optional<Field> formula = keys.take("expr");
    if (!formula) return read_distribution(field, keys, context_);
    keys.finish();
    std::optional<std::string> text = formula->text();
    if (!text) return std::nullopt;
    return search::Domain{search::Derived{*std::move(text)}};
  }

  void read_flag(const Field& field, const search::Domain& domain, bool may_be_absent) {
    const std::optional<std::string> flag = field.text();
    if (!flag) return;
    if (flag->size() > max_flag_bytes || flag->find_first_of(" \t\r\n=") != std::string::npos ||
        flag->find_first_not_of("-/") == std::string::npos) {
      field.fault("\"{}\" is not a flag; give one word with no value, such as --batch-size or -b",
                  clipped(*flag, 60));
    } else if (is_switch_pair(*flag) && !is_boolean(domain)) {
      field.fault("a flag with a / is a switch; give the parameter only the values true and false");
    } else if (!may_be_absent && !steady_flags_.insert(*flag).second) {
      field.fault("another parameter has the flag {} too; give each its own", *flag);
    }
    if (has_room(field)) flags_[join(path_, ".")] = *flag;
  }

  void remember(Written written) {
    if (has_room(written.whole)) dependents_.emplace(path_, std::move(written));
  }

  /// Each member of a group would otherwise hold a copy of a name as long as the file.
  bool has_room(const Field& field) const {
    constexpr std::size_t max_path_bytes = 1'000;
    std::size_t bytes = 0;
    for (const std::string& name : path_) bytes += name.size();
    if (bytes > max_path_bytes)
      field.fault("with those of its groups, its name has over {} bytes; shorten them", max_path_bytes);
    return bytes <= max_path_bytes;
  }

  SpaceContext context_;
  std::map<std::string, std::string>& flags_;
  std::set<std::string> steady_flags_;  ///< Those of parameters that every trial has.
  std::vector<std::string> path_;
  std::map<std::vector<std::string>, Written> dependents_;
};

}  // namespace

search::Space read_native_space(const Field& field, search::Method method,
                                std::map<std::string, std::string>& flags) {
  return SpaceReader(method, flags).read(field);
}

}  // namespace gpuherd::formats
