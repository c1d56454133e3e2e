#pragma once

#include <span>
#include <vector>

#include "device_nodes.hpp"
#include "machine.hpp"

namespace gpuherd::sim {

/// The cards that CUDA shows a process, in the order that it numbers them. `list` and `order` are
/// the values of CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, or null where unset.
std::vector<int> visible_devices(std::span<const Card> cards, const DeviceNodes& nodes, const char* list,
                                 const char* order);

}  // namespace gpuherd::sim
