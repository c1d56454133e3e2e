#pragma once

#include "cap/account.hpp"

namespace gpuherd::cap {

/// The bytes of an array's elements, over `levels` of a mipmap. The driver adds padding that it does not
/// tell.
Size array_size(const ArrayShape3D& shape, unsigned levels);

}  // namespace gpuherd::cap
