#pragma once

#include "formats/keys.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

/// Reads what a native file's trials are judged by: `metric` or `metrics`, and `constraints`.
/// Returns whether it names an objective, even a faulty one.
bool read_native_metrics(Keys& keys, SweepFile& file);

}  // namespace gpuherd::formats
