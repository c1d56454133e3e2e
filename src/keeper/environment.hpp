#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.hpp"

// An environment is a list of `NAME=value`.

namespace gpuherd::keeper {

inline bool defines(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
}

/// Empty if it is unset.
inline std::string_view value_in(const std::vector<std::string>& entries, std::string_view name) {
  const auto found = std::ranges::find_if(entries, [&](std::string_view it) { return defines(it, name); });
  return found == entries.end() ? "" : std::string_view(*found).substr(name.size() + 1);
}

/// Edits one in place.
class Environment {
 public:
  explicit Environment(std::vector<std::string>& entries) : entries_(entries) {}

  void unset(std::string_view name) {
    std::erase_if(entries_, [&](std::string_view entry) { return defines(entry, name); });
  }

  void set(std::string_view name, std::string_view value) {
    unset(name);
    entries_.push_back(strfmt("{}={}", name, value));
  }

 private:
  std::vector<std::string>& entries_;
};

}  // namespace gpuherd::keeper
