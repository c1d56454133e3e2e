#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "nni/launch.hpp"

namespace gpuherd::nni {

struct Plan {
  Json spec;           ///< As `POST /v1/sweeps` takes it.
  std::string folder;  ///< Where trials run.
  std::vector<std::string> warnings;
};

/// The sweep for a config in the form that NNI's launcher sends. It goes through a sweep file in the
/// experiment's folder, whose lines the faults name.
Result<Plan> plan_sweep(const Json& config, const Launch& launch);

}  // namespace gpuherd::nni
