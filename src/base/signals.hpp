#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuherd {

/// `SIGTERM`, or `signal 40` for one that has no name.
std::string signal_name(int signal);

/// The signal with that name, in any case, with `SIG` or without.
std::optional<int> signal_named(std::string_view name);

}  // namespace gpuherd
