#pragma once

/// Stops the process, in release builds too, when an invariant is broken.
/// Input from a user, a job or the driver must never be able to trip one.
#define GPUHERD_CHECK(condition) \
  ((condition) ? void() : ::gpuherd::broken_invariant(#condition, __FILE__, __LINE__))

/// Marks the end of an exhaustive switch.
#define GPUHERD_UNREACHABLE() ::gpuherd::broken_invariant("unreachable", __FILE__, __LINE__)

namespace gpuherd {

[[noreturn]] void broken_invariant(const char* condition, const char* file, int line);

}  // namespace gpuherd
