#include "search/space/flat_space.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/overloaded.hpp"
#include "search/additions.hpp"

namespace gpuherd::search {

using Origin = FlatParameter::Origin;

FlatSpace::FlatSpace(const Config& config) {
  if (config.method == Method::batch) {
    for (const Domain& option : std::get<Choice>(config.space.parameters.front().domain.kind).options) {
      const Json point = Json::parse(std::get<Constant>(option.kind).json);
      for (const auto& [name, value] : point.items()) declare_value(name, json_text(value));
    }
  } else {
    for (const Parameter& parameter : config.space.parameters) declare(parameter.name, parameter.domain);
  }

  for (const std::string& name : added_names(config)) index_of(name, Origin::method);
}

std::size_t FlatSpace::index_of(const std::string& name, Origin origin) {
  const auto [known, is_new] = indices_.try_emplace(name, parameters_.size());
  if (is_new) {
    parameters_.push_back({name, origin});
    listed_.emplace_back();
    last_read_.push_back(0);
  }
  return known->second;
}

void FlatSpace::declare(const std::string& name, const Domain& domain) {
  match(
      domain.kind, [&](const Constant& constant) { declare_value(name, constant.json); },
      [&](const Choice& choice) {
        for (const Domain& option : choice.options) declare(name, option);
      },
      [&](const Group& group) {
        for (const Parameter& member : group.parameters) declare(name + '.' + member.name, member.domain);
      },
      [&](const Integers& range) {
        declare_range(name,
                      {.bounds = Interval{static_cast<double>(range.low), static_cast<double>(range.high)},
                       .step = Step{.integer = true}});
      },
      [&](const Uniform& range) {
        declare_range(name,
                      {.bounds = Interval{range.low, range.high}, .log = range.log, .step = range.step});
      },
      [&](const Beta& range) { declare_range(name, {.bounds = Interval{0, 1}, .step = range.step}); },
      [&](const Derived&) { index_of(name, Origin::formula); },
      [&](const Normal& range) { declare_range(name, {.log = range.log, .step = range.step}); });
}

void FlatSpace::declare_value(const std::string& name, const std::string& json) {
  const std::size_t at = index_of(name, Origin::space);
  if (listed_[at].insert(json).second) parameters_[at].choices.push_back(json);
}

void FlatSpace::declare_range(const std::string& name, const FlatParameter& range) {
  FlatParameter& known = parameters_[index_of(name, Origin::space)];
  const bool is_first = !std::exchange(known.ranged, true);
  known.origin = Origin::space;
  known.log = range.log && (is_first || known.log);
  known.step = is_first || known.step == range.step ? range.step : std::nullopt;
  if (!range.bounds) return;
  const Interval earlier = known.bounds.value_or(*range.bounds);
  known.bounds = {std::min(earlier.low, range.bounds->low), std::max(earlier.high, range.bounds->high)};
}

bool FlatSpace::lists(const std::string& name, const Json& value) const {
  const auto known = indices_.find(name);
  return known != indices_.end() && listed_[known->second].contains(json_text(value));
}

std::vector<FlatSpace::Cell> FlatSpace::read(const Json& params) {
  std::vector<Cell> cells;
  ++reads_;
  if (params.is_object()) read("", params, cells);
  return cells;
}

void FlatSpace::read(const std::string& prefix, const Json& object, std::vector<Cell>& cells) {
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    std::string name = prefix + key;
    if (value.is_object() && !lists(name, value)) {
      read(name + '.', value, cells);
      continue;
    }
    std::size_t at = index_of(name, Origin::earlier_space);
    // A flat `a.b` and a `b` inside `a` would otherwise share a column.
    while (std::exchange(last_read_[at], reads_) == reads_) at = index_of(name += '_', Origin::earlier_space);
    cells.push_back({at, &value});
  }
}

}  // namespace gpuherd::search
