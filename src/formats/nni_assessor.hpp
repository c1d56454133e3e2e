#pragma once

#include "formats/field.hpp"
#include "formats/sweep_file.hpp"

namespace gpuherd::formats {

/// Reads an `assessor`, v2 or legacy, into the stopping rule of `file`, whose tuner must have been read.
void read_nni_assessor(const Field& field, SweepFile& file);

}  // namespace gpuherd::formats
