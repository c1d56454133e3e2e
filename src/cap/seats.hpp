#pragma once

#include "cap/state.hpp"

// The job's shared file, and this process's seats in it.
//
// A seat is held by a POSIX lock on the file. The kernel ends that at exit and at exec, does not hand it to
// a forked child, and shows it across pid namespaces. So a charge lasts exactly as long as the memory.

namespace gpuherd::cap {

/// The file is opened on the first call. Null if there is none, or it is not of this release.
State* shared_state();

/// This process's seat for one of the job's cards. There must be a shared state.
Seat& own_seat(int card);

struct Use {
  std::int64_t held = 0;
  std::int64_t claimed = 0;
};

/// Of all the job's living processes.
Use use_of(int card);

inline void raise_to(Counter& counter, std::int64_t value) {
  std::int64_t seen = counter;
  while (seen < value && !counter.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace gpuherd::cap
