#pragma once

#include <string_view>

namespace gpuherd::container {

/// Whether a variable of the caller's goes into a container. Those that describe the host do not: they
/// would point at files that are not there, and hide the image's own.
bool enters_container(std::string_view name);

}  // namespace gpuherd::container
