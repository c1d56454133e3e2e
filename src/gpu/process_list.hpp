#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "gpu/nvml.hpp"
#include "gpu/snapshot.hpp"

namespace gpuherd::gpu {

/// The processes on a card, by pid, with what the driver knows of each. Nothing if it will not say
/// which ones compute there. Their utilisation is that of just before `load_at`, and unknown without it.
std::optional<std::vector<Process>> read_processes(const nvml::Api& api, nvml::Handle card,
                                                   std::optional<Time> load_at);

}  // namespace gpuherd::gpu
