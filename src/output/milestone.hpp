#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace gpuherd::output {

/// How much work a job had shown by a moment. Two of one series give a rate.
struct Milestone {
  std::int64_t series = 0;
  std::int64_t count = 0;  ///< Rises from each milestone of the series to the next.
  Time at;                 ///< When the job wrote it.

  bool operator==(const Milestone&) const = default;
};

}  // namespace gpuherd::output
