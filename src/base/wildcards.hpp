#pragma once

#include <optional>
#include <string>
#include <string_view>

// Patterns for paths, as `fnmatch` reads them.

namespace gpuherd {

/// The pattern that matches `text` and nothing else.
std::string escape_wildcards(std::string_view text);

/// The only text that `pattern` matches; nothing if it has a wildcard.
std::optional<std::string> without_wildcards(std::string_view pattern);

}  // namespace gpuherd
