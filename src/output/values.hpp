#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "output/report.hpp"

namespace gpuherd::output {

/// Gives `name` this number. A new name is left out if it is too long, or if there are `limit` already.
void set_value(std::vector<Value>& values, std::string_view name, double number,
               std::size_t limit = max_report_values);

/// The same for a name that the sweep declared, which is never left out.
void set_declared(std::vector<Value>& values, std::string_view name, double number);

/// The one of `objective.others` that `name` is a spelling of. Null if there is none.
const std::string* find_other(const Objective& objective, std::string_view name);

/// Removes from `values` every name that `newer` has.
void drop_outdated(std::vector<Value>& values, const std::vector<Value>& newer);

}  // namespace gpuherd::output
