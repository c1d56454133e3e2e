#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace gpuherd {

/// A unique label that a process passes on to all its descendants, whatever they do to their
/// environment, session or parent. It is kept in the soft RLIMIT_LOCKS, which Linux does not enforce.
enum class Mark : std::uint64_t {};

Mark random_mark();
/// For a mark that must be found again from what else is known.
Mark mark_from(std::uint64_t bits);

/// Marks the calling process. Safe between `vfork` and `exec`.
bool wear_mark(Mark mark);

/// The mark of a process of this account, if it has one. Pid 0 is the caller.
std::optional<Mark> mark_of(pid_t pid);

}  // namespace gpuherd
