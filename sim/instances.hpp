#pragma once

#include <string_view>

#include "base/result.hpp"
#include "machine.hpp"

namespace gpuherd::sim {

/// Gives `card` the MIG instances of `layout`, such as `20G,-,10Gx2` or `none`. Those that it has already, in
/// the same place, are untouched. As on a real card, one that a process has open cannot be destroyed.
Status split_card(Machine& machine, int card, std::string_view layout);

}  // namespace gpuherd::sim
