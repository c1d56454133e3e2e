#pragma once

#include <array>
#include <string_view>

#include "formats/field.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

inline constexpr std::array<std::string_view, 4> stopping_types{"asha", "hyperband", "median",
                                                                "curve_fitting"};

/// Reads a native file's `early_terminate` into the stopping rule of `file` and the metric that it follows.
/// The sweep's own metrics must have been read.
void read_early_terminate(const Field& field, SweepFile& file);

}  // namespace gpuherd::formats
