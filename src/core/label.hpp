#pragma once

#include <compare>
#include <optional>
#include <string>

namespace gpuherd::core {

/// What people call a device, by `nvidia-smi`'s numbers: `0` for a card, and `0:1` for a MIG instance of it.
/// No two devices of one reading have the same, but only a UUID lasts.
struct Label {
  Label(int card = 0, std::optional<int> part = {}) : index(card), instance(part) {}

  int index;
  std::optional<int> instance;

  auto operator<=>(const Label&) const = default;
};

inline std::string to_string(const Label& label) {
  return std::to_string(label.index) + (label.instance ? ':' + std::to_string(*label.instance) : "");
}

}  // namespace gpuherd::core
