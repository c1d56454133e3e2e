#pragma once

#include <string>

#include "base/json_fwd.hpp"

namespace gpuherd::cli {

/// Text that a POSIX shell reads back as the arguments `command`. It is printable but for newlines.
std::string pasteable_command(const Json& command);

}  // namespace gpuherd::cli
