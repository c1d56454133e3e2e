#pragma once

#include "base/time.hpp"

// The real clocks, apart from time.hpp so that pure code cannot read them by accident.

namespace gpuherd {

inline Time wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

inline Instant steady_now() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

}  // namespace gpuherd
