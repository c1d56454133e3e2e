#pragma once

#include <span>
#include <vector>

#include "gpu/nvml.hpp"

namespace gpuherd::gpu {

/// For each card, its distance to each card: 0 to itself, 1 over NVLink, then 2 (one board) to 7
/// (across processors) over PCIe, and 8 where the driver does not say. A card that does not answer
/// has a null handle. Its row is empty, as is any row with no known link.
std::vector<std::vector<int>> read_distances(const nvml::Api& api, std::span<const nvml::Handle> cards);

}  // namespace gpuherd::gpu
