#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace gpuherd::core {

/// One leaf of a run's parameters. Names and words are kept as hashes, since only their equality counts.
struct Trait {
  using Kind = std::size_t;
  static constexpr Kind absent = 0;
  static constexpr Kind amount = 1;

  std::size_t key = 0;
  Kind kind = absent;  ///< One of the two above, or else the hash of a word, a boolean or null.
  double number = 0;   ///< For an amount: finite, and not negative.

  bool operator==(const Trait&) const = default;
};

/// Sorted by key.
using Traits = std::vector<Trait>;

constexpr std::size_t max_traits = 128;
constexpr std::size_t max_trait_text = 8192;

/// The leaves of a JSON object, and the length of each list in it. Any other text, and an object past the
/// limits above, becomes one word, which is like nothing but itself.
Traits traits_of(std::string_view params);

/// The trait under `key`, which may be `absent`.
Trait trait_at(const Traits& traits, std::size_t key);

}  // namespace gpuherd::core
