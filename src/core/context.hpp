#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuherd::core {

/// What a job inherits from the shell that submitted it. Many jobs share one.
struct Context {
  std::string folder;
  int umask = 022;
  std::vector<std::string> environment;  ///< `NAME=value`.
  /// Soft resource limits, by their names in base/limits.hpp.
  std::map<std::string, std::uint64_t> limits;

  bool operator==(const Context&) const = default;

  [[nodiscard]] std::optional<std::string_view> variable(std::string_view name) const {
    for (const std::string_view entry : environment) {
      if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
        return entry.substr(name.size() + 1);
    }
    return std::nullopt;
  }
};

}  // namespace gpuherd::core
