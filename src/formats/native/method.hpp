#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "formats/keys.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

inline constexpr auto native_methods =
    std::to_array<std::string_view>({"tpe", "gp", "bayes", "random", "quasi-random", "grid", "evolution",
                                     "anneal", "hyperband", "bohb", "pbt"});

/// Reads a native file's `method`, its settings, `repeats` and `warm_start`. Nothing if the method is faulty.
std::optional<search::Method> read_native_method(Keys& keys, SweepFile& file);

/// Reads `first`. `space` is null if it has faults of its own.
void read_first_points(const Field& field, const search::Space* space, search::Config& config);

}  // namespace gpuherd::formats
