#pragma once

#include <sys/types.h>

#include <optional>

#include "base/mark.hpp"

namespace gpuherd {

/// The mark of any account's process, such as one that is root in a job's container. For another
/// account's it may be a limit that is no mark, so it serves only to compare with one.
std::optional<Mark> published_mark_of(pid_t pid);

}  // namespace gpuherd
