#pragma once

#include <ostream>

#include "core/sweep.hpp"

// How GoogleTest shows the core's values when a check fails.

namespace gpuherd {

inline void PrintTo(Bytes size, std::ostream* out) { *out << to_string(size); }

namespace core {

inline void PrintTo(JobId id, std::ostream* out) { *out << "job " << to_string(id); }
inline void PrintTo(JobState state, std::ostream* out) { *out << to_string(state); }
inline void PrintTo(SweepState state, std::ostream* out) { *out << to_string(state); }
inline void PrintTo(Verdict verdict, std::ostream* out) { *out << to_string(verdict); }

}  // namespace core
}  // namespace gpuherd
