#include "output/claims.hpp"

#include <algorithm>

#include "output/values.hpp"

namespace gpuherd::output {

Claims::Claims(const Objective& objective) : objective_(&objective), claims_{{objective.name, Side::files}} {}

bool Claims::sift(Report& report, Side side) {
  if (report.final) return true;
  printed_objective_ |= side == Side::printed && find_value(report.values, objective_->name);
  std::erase_if(report.values, [&](const Value& value) {
    const auto claim =
        std::ranges::find_if(claims_, [&](const Claim& it) { return same_name(it.name, value.name); });
    if (claim != claims_.end()) return claim->side != side;
    if (claims_.size() < max_names || find_other(*objective_, value.name) != nullptr)
      claims_.push_back({value.name, side});
    return false;
  });
  return !report.values.empty();
}

}  // namespace gpuherd::output
