#pragma once

#include <filesystem>
#include <optional>

#include "formats/field.hpp"

namespace gpuherd::formats {

/// A path in an NNI config: absolute, from `~`, or else from the folder `base`.
std::optional<std::filesystem::path> read_nni_path(const Field& field, const std::filesystem::path& base);

}  // namespace gpuherd::formats
