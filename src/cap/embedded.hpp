#pragma once

#include <string_view>

namespace gpuherd::cap {

/// The bytes of the cap's shared library, as they are embedded in gpuherd.
std::string_view embedded_library();

}  // namespace gpuherd::cap
