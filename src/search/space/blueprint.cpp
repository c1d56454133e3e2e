#include "search/space/blueprint.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace gpuherd::search {

bool Blueprint::reaches(const Point& point, std::size_t block) const {
  if (block == 0) return true;
  const Gate& gate = gates[block];
  if (gate.option && point[gate.option->dimension] != static_cast<double>(gate.option->index)) return false;
  return reaches(point, gate.outer) && std::ranges::all_of(gate.tests, [&](const auto& test) {
           const std::optional<Value> value = read(point, test.first);
           return value && test.second.passes(*value);
         });
}

std::optional<Value> Blueprint::read(const Point& point, std::size_t source) const {
  if (!reaches(point, sources[source].block)) return std::nullopt;
  return match(
      sources[source].kind,
      [&](const Listed& listed) {
        return listed.values[listed.dimension ? static_cast<std::size_t>(point[*listed.dimension]) : 0];
      },
      [&](const Drawn& drawn) { return std::optional<Value>(Number{point[drawn.dimension], drawn.integer}); },
      [&](const Computed& computed) { return compute(point, computed); });
}

std::optional<Value> Blueprint::compute(const Point& point, const Computed& computed) const {
  std::vector<Number> operands;
  for (const std::size_t source : computed.operands) {
    const std::optional<Value> value = read(point, source);
    if (!value) return std::nullopt;
    if (const std::optional<Number> number = operand_from(*value)) operands.push_back(*number);
  }
  const bool all_numbers = operands.size() == computed.operands.size();
  const std::optional<Number> result = all_numbers ? computed.formula.evaluate(operands) : std::nullopt;
  return result ? Value(*result) : Value("null");
}

bool Blueprint::has(const Point& point, const Node& group, const Node& member) const {
  if (member.block != group.block && !reaches(point, member.block)) return false;
  const auto* computed = std::get_if<Computed>(&member.kind);
  return computed == nullptr || compute(point, *computed);
}

}  // namespace gpuherd::search
