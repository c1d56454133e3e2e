#pragma once

#include "core/resources.hpp"

namespace gpuherd::core {

/// Fills in the defaults that depend on this machine and on the caller's CUDA_VISIBLE_DEVICES, names
/// cards by UUID, and refuses what could never be met here. What only a working driver could rule out
/// is let through, to wait for it. `queue` is the name of the job's queue, if `resources` have any.
Result<Needs> settle_needs(Needs needs, const Context& caller, const Resources& resources,
                           std::string_view queue = {});

/// Names cards by UUID, where the driver works, and refuses an id that names none.
Result<std::vector<std::string>> pin_gpu_ids(const std::vector<std::string>& ids, const Resources& resources);

/// The entries of a CUDA_VISIBLE_DEVICES list that CUDA would heed.
std::vector<std::string> visible_devices(std::string_view list);

}  // namespace gpuherd::core
