#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace gpuherd::core {

constexpr std::string_view trial_dir_macro = "${trial.dir}";
constexpr std::string_view trial_id_macro = "${trial.id}";

constexpr std::size_t max_file_pattern_bytes = 1024;

/// A `metric.file` in the form that is stored, unless two trials could read the same file by it.
///
/// That form starts with `${trial.dir}`, or else has `${trial.id}` in it. If the latter is relative, it is
/// looked for both in the trial's own folder and in the one where it runs.
Result<std::string> parse_metric_file(std::string_view pattern);

}  // namespace gpuherd::core
