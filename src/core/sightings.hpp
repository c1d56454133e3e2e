#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/watch.hpp"

namespace gpuherd::core {

/// All that a node's own driver has shown of an attempt so far.
struct Sightings {
  std::vector<Grant> gpus;  ///< By the node's numbers. A UUID is empty where no driver answered.
  std::optional<Bytes> peak;
  std::optional<int> utilization;  ///< Of its cards at the latest reading, from 0 to 100.
  std::vector<Finding> findings;   ///< With those that only its end can show, once it has ended.
  std::optional<std::string> fault;
  std::optional<Crowd> crowd;           ///< If unset, it is taken to have had its cards to itself.
  std::optional<Interruption> offence;  ///< The watchdog's. The attempt is then stopped, if it has not been.
};

}  // namespace gpuherd::core
