#pragma once

#include <string>

#include "base/json_fwd.hpp"

namespace gpuherd::formats {

/// As the value of a Hydra override: `adam`, `'a b'`, `'1'`, `true`, `null`, `[1,2]`, `{lr:0.1}`.
std::string hydra_text(const Json& value);

}  // namespace gpuherd::formats
