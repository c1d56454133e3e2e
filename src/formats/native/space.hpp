#pragma once

#include <map>
#include <string>

#include "formats/field.hpp"
#include "search/config.hpp"

namespace gpuherd::formats {

/// Reads W&B's `parameters`, with `when`, `expr` and `flag`. A grid takes only those whose values can be
/// listed. Each flag goes into `flags` under its parameter's dotted path. After a fault, the space is not
/// sound.
search::Space read_native_space(const Field& field, search::Method method,
                                std::map<std::string, std::string>& flags);

}  // namespace gpuherd::formats
