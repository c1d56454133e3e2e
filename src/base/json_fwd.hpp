#pragma once

#include <nlohmann/json_fwd.hpp>

namespace gpuherd {

/// Objects keep the order of their keys, which trials and readers of `--json` both see.
using Json = nlohmann::ordered_json;

}  // namespace gpuherd
