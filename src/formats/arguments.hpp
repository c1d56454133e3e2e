#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "formats/macros.hpp"

namespace gpuherd::formats {

/// Whether it gives one word for true and another for false: `--amp/--no-amp`, or `--amp/` for none.
bool is_switch_pair(std::string_view flag);

/// What the macro of `style` makes of a trial's parameters. `flags` has other spellings, by dotted path.
/// A member that has one leaves its group, and is an argument of its own.
std::vector<std::string> arguments_for(const Json& params, const ArgumentStyle& style,
                                       const std::map<std::string, std::string>& flags);

}  // namespace gpuherd::formats
