#pragma once

namespace gpuherd::core {

/// The kind of sweep file, whose conventions the trials follow. An NNI trial's command has no macros,
/// its result comes from the `nni` package, and its time limit is an early stop, not a failure.
enum class Dialect { native, nni };

}  // namespace gpuherd::core
