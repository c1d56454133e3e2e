#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/code.hpp"

namespace gpuherd::core {

/// What a job inherits from the shell that submitted it. Many jobs share one.
struct Context {
  std::string folder;
  int umask = 022;
  std::vector<std::string> environment;  ///< `NAME=value`.
  /// Soft resource limits, by their names in base/limits.hpp.
  std::map<std::string, std::uint64_t> limits;
  std::optional<Snapshot> snapshot;  ///< Only the daemon sets it.

  bool operator==(const Context&) const = default;

  /// Where its jobs run.
  [[nodiscard]] const std::string& working_folder() const { return snapshot ? snapshot->folder : folder; }

  [[nodiscard]] std::optional<std::string_view> variable(std::string_view name) const {
    for (const std::string_view entry : environment) {
      if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
        return entry.substr(name.size() + 1);
    }
    return std::nullopt;
  }
};

}  // namespace gpuherd::core
