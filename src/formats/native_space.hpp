#pragma once

#include "formats/field.hpp"
#include "search/config.hpp"

namespace gpuherd::formats {

/// Reads W&B's `parameters`. A grid takes only those whose values can be listed.
/// Parameters with faults are reported and left out.
search::Space read_native_space(const Field& field, search::Method method);

}  // namespace gpuherd::formats
