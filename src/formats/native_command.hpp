#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/field.hpp"
#include "search/space.hpp"

namespace gpuherd::formats {

/// The words of a native file's command: a list, one line, or W&B's default if there is only a
/// `program`. Macros that are the same for every trial are resolved. Those of the rest that could
/// never expand draw a warning; `space` is null if it has faults of its own.
std::vector<std::string> read_native_command(const std::optional<Field>& command,
                                             const std::optional<Field>& program, const search::Space* space);

}  // namespace gpuherd::formats
