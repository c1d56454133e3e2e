#pragma once

#include "formats/field.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

/// Reads a native file's `early_terminate` into the stopping rule of `file` and the metric that it follows.
/// The sweep's own metrics must have been read.
void read_early_terminate(const Field& field, SweepFile& file);

}  // namespace gpuherd::formats
