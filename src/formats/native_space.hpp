#pragma once

#include <map>
#include <string>

#include "formats/field.hpp"
#include "search/config.hpp"

namespace gpuherd::formats {

struct NativeSpace {
  search::Space space;
  std::map<std::string, std::string> flags;  ///< The `flag:` of each top-level parameter that has one.
};

/// Reads W&B's `parameters`. A grid takes only those whose values can be listed.
/// Parameters with faults are reported and left out.
NativeSpace read_native_space(const Field& field, search::Method method);

}  // namespace gpuherd::formats
