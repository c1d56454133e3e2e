#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"

namespace gpuherd::cli {

/// Warns if the answer to a submission names a snapshot that only links to a script in `command`.
void warn_of_unfrozen_script(const Json& answer, const std::vector<std::string>& command);

}  // namespace gpuherd::cli
