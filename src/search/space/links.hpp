#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "search/config.hpp"
#include "search/space/formula.hpp"
#include "search/space/value.hpp"

namespace gpuherd::search {

/// The parameters that one may depend on, directly or not. One that is reached in two ways counts twice.
constexpr std::size_t max_dependencies = 1'000;
/// For a whole space: the bytes of listed values that are read, and the comparisons that check conditions.
constexpr std::size_t max_link_work = 20'000'000;

struct LinkFault {
  std::vector<std::string> path;         ///< The names of a parameter's groups, then its own.
  std::optional<std::size_t> condition;  ///< Which of its conditions is at fault, if it is just one.
  std::string message;                   ///< The cause and the mend.
};

/// Which parameters the conditions and formulas of a space read. It refers to the space.
struct Links {
  /// A parameter that is read, or one member of its values.
  struct Input {
    std::size_t entry = 0;
    /// For a constant or a choice, what each option gives. Nothing for one that lacks the member.
    std::vector<std::optional<Value>> listed;
  };
  struct Check {
    std::size_t input = 0;
    ValueTest test;

    auto operator<=>(const Check&) const = default;
  };
  /// A parameter of the space or of one of its groups, at any depth.
  struct Entry {
    const Parameter* parameter = nullptr;
    std::optional<std::size_t> group;
    std::vector<Check> checks;  ///< One for each condition.
    std::optional<Formula> formula;
    std::vector<std::size_t> operands;  ///< The input for each name in the formula.
  };

  Links(const Space& space, GridOrder grid_order);

  /// The entries that one needs directly: its group, and those that it reads.
  [[nodiscard]] std::vector<std::size_t> needs_of(std::size_t entry) const;
  [[nodiscard]] std::vector<std::string> path_of(std::size_t entry) const;

  std::vector<Entry> entries;
  std::vector<Input> inputs;
  /// Each entry comes after those that it needs, and otherwise where `grid_order` puts it.
  std::vector<std::size_t> order;
  std::vector<LinkFault> faults;  ///< If there is one, the rest is incomplete.
};

}  // namespace gpuherd::search
