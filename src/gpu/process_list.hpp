#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "gpu/nvml.hpp"
#include "gpu/snapshot.hpp"

namespace gpuherd::gpu {

/// The processes on a card, by pid, with what the driver knows of each. Nothing if it will not say
/// which ones compute there.
std::optional<std::vector<Process>> read_processes(const nvml::Api& api, nvml::Handle card, Time now);

}  // namespace gpuherd::gpu
