#pragma once

#include <string_view>

#include "base/json_fwd.hpp"
#include "base/result.hpp"

namespace gpuherd::formats {

bool spells_null(std::string_view text);

/// The value of a scalar without quotes. The rules are those of YAML 1.1, which NNI and W&B use, but
/// for what surprises people: `3e-5` is a float, and `16:9` and dates are text. A number that JSON
/// cannot hold is an error, and so is `010`, which some read as 8.
Result<Json> plain_value(std::string_view text);

}  // namespace gpuherd::formats
