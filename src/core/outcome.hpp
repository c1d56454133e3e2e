#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time.hpp"

// How an attempt ended, as its executor saw it. By then it has no process left.

namespace gpuherd::core {

struct Exit {
  std::optional<int> code;
  std::optional<int> signal;
};

struct NotStarted {
  std::string message;
  int code = 0;
};

enum class Lost { reboot, keeper_killed, record_gone };

/// The command did not run, through no fault of the job. It does not count as an attempt.
struct NeverRan {
  /// What would stop other jobs too, such as a full disk.
  std::optional<std::string> obstacle;
};

enum class StopCause { asked, timeout, client_lost };

struct Outcome {
  Time at;
  std::variant<NeverRan, Exit, NotStarted, Lost> how;
  std::optional<StopCause> stopped;  ///< Set if it was told to end before it had.
  int leftovers = 0;
  std::string leftover_name;
  std::string telling_line;
  std::vector<std::string> nearest_lines;
};

}  // namespace gpuherd::core
