#pragma once

#include <optional>

#include "formats/keys.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

struct StatedMetrics {
  bool any = false;           ///< It names an objective, even a faulty one.
  std::optional<Field> file;  ///< A sound `metric.file`, whose macros have yet to be checked.
};

/// Reads what a native file's trials are judged by: `metric` or `metrics`, and `constraints`.
StatedMetrics read_native_metrics(Keys& keys, SweepFile& file);

}  // namespace gpuherd::formats
