#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace gpuherd {

/// The names of an enum's values, in the order that it declares them.
template <typename Enum, std::size_t Count>
struct Names {
  std::array<std::string_view, Count> names;

  constexpr std::string_view operator[](Enum value) const {
    return names.at(static_cast<std::size_t>(value));
  }

  [[nodiscard]] constexpr std::optional<Enum> find(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) return std::nullopt;
    return static_cast<Enum>(found - names.begin());
  }
};

}  // namespace gpuherd
