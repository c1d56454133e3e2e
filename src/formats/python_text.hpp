#pragma once

#include <string>

#include "base/json_fwd.hpp"

// Scripts that were written for W&B parse their arguments as Python prints them.

namespace gpuherd::formats {

/// As `str(value)`: `adam`, `True`, `None`, `1e-05`, `[1, 'a']`, `{'lr': 0.1}`.
std::string python_str(const Json& value);

/// As `json.dumps(value, ensure_ascii=False)`: `{"amp": true, "lr": 1e-05}`.
std::string python_json(const Json& value);

}  // namespace gpuherd::formats
