#pragma once

#include "core/resources.hpp"

namespace gpuherd::core {

/// Has the parties that come before us start a job on each card that is owed to them and has room, to see
/// what that would leave. fairness.cpp defines it.
void concede_owed_cards(Resources& resources);

}  // namespace gpuherd::core
