#pragma once

#include "formats/field.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

/// Reads a `tuner` or `advisor`, v2 or legacy, into the method, seed, options and goal of `file`.
/// False for a custom tuner, whose search space may follow rules of its own.
bool read_nni_tuner(const Field& tuner, SweepFile& file);

/// Refuses an `assessor` by its name.
void refuse_nni_assessor(const Field& assessor);

}  // namespace gpuherd::formats
