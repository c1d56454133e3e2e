#pragma once

#include <optional>

#include "formats/field.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

/// The sweep that a native file describes: W&B's sweep file with more keys. `command` replaces its own.
SweepFile read_native_file(const Field& root, const std::optional<Field>& command);

}  // namespace gpuherd::formats
