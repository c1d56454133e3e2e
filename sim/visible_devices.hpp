#pragma once

#include <vector>

#include "device_nodes.hpp"
#include "machine.hpp"

namespace gpuherd::sim {

/// The slots of the cards that CUDA shows a process, in the order that it numbers them, or of one MIG
/// instance. `list` and `order` are the values of CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, or null where
/// unset.
std::vector<int> visible_devices(const Machine& machine, const DeviceNodes& nodes, const char* list,
                                 const char* order);

}  // namespace gpuherd::sim
