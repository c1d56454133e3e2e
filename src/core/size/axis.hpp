#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/peak/axis.hpp"

namespace gpuherd::core {

/// A set of too-big trials, a bit for each.
using Failures = std::uint64_t;
constexpr std::size_t max_failures = 64;

/// How the need for memory follows one parameter. With `exact` it does so in no order, as with a model's
/// name.
enum class Role : std::uint8_t { idle, rises, falls, exact };
constexpr std::array all_roles{Role::idle, Role::rises, Role::falls, Role::exact};

/// Where a value lies among those of the too-big trials. An equal one is in both sets, and one of another
/// kind in neither.
struct Rank {
  Failures below = 0;
  Failures above = 0;

  /// Those that need no more than it does, as far as this parameter goes.
  [[nodiscard]] Failures reached(Role role) const {
    const bool rises = role == Role::rises || role == Role::exact;
    const bool falls = role == Role::falls || role == Role::exact;
    return (below | (rises ? 0 : ~Failures{0})) & (above | (falls ? 0 : ~Failures{0}));
  }
};

/// One parameter that has varied: its value in each too-big trial, and which role it is likely to have.
class SizeAxis {
 public:
  /// `traits` has one for each trial, of which the first `failures` were too big. `measured` is what peaks
  /// show of it, and may be null. They can clear it of suspicion only if they are `telling`.
  SizeAxis(std::span<const Trait> traits, std::size_t failures, const Axis* measured, bool telling);

  [[nodiscard]] std::size_t key() const { return failed_.front().key; }
  [[nodiscard]] Rank rank(const Trait& trait) const;
  /// The chance of a role, before looking at which trials were too big.
  [[nodiscard]] double prior(Role role) const { return priors_[static_cast<std::size_t>(role)]; }
  /// Whether this value may well save memory, even if the others have made no difference so far.
  [[nodiscard]] bool may_save(const Trait& trait) const;

 private:
  std::vector<Trait> failed_;
  std::array<double, all_roles.size()> priors_{};
  bool suspect_ = false;
  std::optional<Axis> cleared_;  ///< The values for which peaks show that it does not matter.
};

}  // namespace gpuherd::core
