#pragma once

#include <sys/types.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "base/mark.hpp"
#include "base/result.hpp"

namespace gpuherd::keeper {

/// A process as /proc showed it.
struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  std::int64_t start_ticks = 0;  ///< Tells it from a later process with the same pid.
  bool ended = false;            ///< It only waits to be reaped.
  std::string name;
};

/// The living descendants of the caller, oldest first.
Result<std::vector<Process>> list_descendants();

/// The living processes that wear `mark`, oldest first.
Result<std::vector<Process>> list_marked(Mark mark);

/// Sends each of `signals`, unless the pid has passed to another process since it was listed.
void send_signals(const Process& process, std::initializer_list<int> signals);

}  // namespace gpuherd::keeper
