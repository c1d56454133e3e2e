#pragma once

#include <vector>

#include "search/space/links.hpp"

namespace gpuherd::search {

/// The unknown names, bad formulas, cycles and conditions that can never hold in a space with sound ranges.
/// A formula's result is taken to be any number.
std::vector<LinkFault> link_faults(const Space& space);

}  // namespace gpuherd::search
