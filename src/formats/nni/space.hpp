#pragma once

#include "formats/field.hpp"
#include "search/space/space.hpp"

namespace gpuherd::formats {

/// Reads NNI's mapping from names to `{_type, _value}`. Parameters with faults are reported and left out.
search::Space read_nni_space(const Field& field);

/// Reads the space of NNI's Batch tuner: one choice, each of whose options is a trial's parameters.
search::Space read_nni_batch_space(const Field& field);

}  // namespace gpuherd::formats
