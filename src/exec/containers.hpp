#pragma once

#include <string>

#include "core/job.hpp"
#include "keeper/order.hpp"

namespace gpuherd::exec {

/// Puts `order`, which is otherwise complete, in the container that `job` asks for, if it does. `engine` is
/// the setting `container_engine`.
void contain(keeper::Order& order, const core::Job& job, const keeper::Spool& spool,
             const std::string& engine);

}  // namespace gpuherd::exec
