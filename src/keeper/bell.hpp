#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "keeper/spool.hpp"

// The bell tells the daemon which record to read now. A keeper rings a few times a second at most for
// reports and progress, and once more after it has unlocked its record; the spawner rings for a keeper
// that was killed. Nothing rings for Started. A ring can be lost, so the daemon also polls.

namespace gpuherd::keeper {

/// What the spawner rings, since it cannot know which attempt a keeper had last. Jobs count from 1.
constexpr AttemptKey any_attempt{0, 1};

/// Opens the FIFO for `read_rings`, and creates it if it is missing. It is never replaced, so keepers
/// that outlive a daemon reach the next. The descriptor does not block and never reads as closed.
Result<Fd> open_bell(const std::string& path);

/// The attempts that have rung since the last call, each once. Some may be long over.
std::vector<AttemptKey> read_rings(int fd);

/// Never blocks, and does nothing if the bell is missing or full.
void ring(const std::string& path, AttemptKey key);

}  // namespace gpuherd::keeper
