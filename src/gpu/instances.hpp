#pragma once

#include <vector>

#include "gpu/nvml.hpp"
#include "gpu/snapshot.hpp"

namespace gpuherd::gpu {

/// The MIG instances of `card`, whose handle is `handle`. None if the driver will not list them.
std::vector<Device> read_instances(const nvml::Api& api, nvml::Handle handle, const Device& card);

}  // namespace gpuherd::gpu
