#pragma once

#include "core/job.hpp"
#include "keeper/order.hpp"

// What keeps torchrun, Ray and thread pools within their job: docs/launchers.md.

namespace gpuherd::exec {

/// Asks for a rendezvous port, tells libraries of the job's cores, and removes what would lead them to
/// another job's port or cluster. `order` has its command, its cards and its caller's environment.
void equip_launchers(keeper::Order& order, const core::Job& job);

/// Points Ray at the order's scratch folder, unless its user has named one. Ray keeps the address of its
/// latest cluster there, so this also keeps the job from joining another.
void give_ray_its_scratch(keeper::Order& order);

/// The scratch folder of the attempt that wears `mark`. A later daemon gets the same answer.
std::string scratch_folder(const core::Context& context, Mark mark);

}  // namespace gpuherd::exec
