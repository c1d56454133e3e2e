#pragma once

#include <string>

#include "search/space/space.hpp"

namespace gpuherd::search {

/// The values of a sound domain, in a few printable words: `32, 64 or 128`, `an integer from 1 to 8`.
std::string describe(const Domain& domain);

}  // namespace gpuherd::search
