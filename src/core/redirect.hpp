#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/code.hpp"

namespace gpuherd::core {

/// Takes a path as `Snapshot::named` has them.
using IsFrozen = std::function<bool(const std::string& path)>;

/// `command`, with its absolute paths to frozen code leading into the snapshot. A folder counts only after
/// `cd` or in a list such as `PYTHONPATH=`, since anywhere else it may be meant for outputs.
std::vector<std::string> redirect(std::vector<std::string> command, const Snapshot& snapshot,
                                  const IsFrozen& is_frozen);

/// The same for the code that the snapshot's commands were found to name.
std::vector<std::string> redirect(std::vector<std::string> command, const Snapshot& snapshot);

}  // namespace gpuherd::core
