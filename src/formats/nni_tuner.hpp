#pragma once

#include "formats/field.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

/// Reads a `tuner` or `advisor`, v2 or legacy, into the method, seed, options and goal of `file`, whose
/// folder must be known. False for a tuner that is refused and whose search space follows rules of its own.
bool read_nni_tuner(const Field& field, SweepFile& file);

}  // namespace gpuherd::formats
