#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "search/space/formula.hpp"
#include "search/space/layout.hpp"
#include "search/space/value.hpp"

namespace gpuherd::search {

/// The inside of a `Layout`: the shape of a trial's JSON, and the rules for which parts a point has.
struct Blueprint {
  struct Node;
  struct Fixed {
    std::string json;
    std::string key;  ///< As `key_of` gives it.
  };
  struct Drawn {
    std::size_t dimension = 0;
    bool integer = false;
  };
  struct Computed {
    Formula formula;
    std::vector<std::size_t> operands;  ///< A source for each name.
  };
  struct Options {
    std::size_t dimension = 0;
    std::vector<Node> nodes;
    std::unordered_map<std::string, std::size_t> by_json;  ///< The constant ones.
    std::unordered_map<std::string, std::size_t> by_key;
  };
  struct Members {
    std::vector<std::string> names;
    std::vector<std::string> labels;  ///< Each name in quotes, with its colon.
    std::vector<Node> nodes;
  };
  struct Node {
    std::variant<Fixed, Drawn, Computed, Options, Members> kind;
    std::size_t block = 0;
    const Domain* domain = nullptr;  ///< In `Blueprint::space`.
  };

  /// The values of a choice's options, or that of a constant.
  struct Listed {
    std::optional<std::size_t> dimension;
    std::vector<std::optional<Value>> values;
  };
  /// Something that a condition or a formula reads.
  struct Source {
    std::variant<Listed, Drawn, Computed> kind;
    std::size_t block = 0;
  };

  /// The way into a block, from the one around it.
  struct Gate {
    struct Option {
      std::size_t dimension = 0;
      std::size_t index = 0;
    };

    std::size_t outer = 0;
    std::optional<Option> option;
    std::vector<std::pair<std::size_t, ValueTest>> tests;  ///< Each with its source.
  };

  [[nodiscard]] bool reaches(const Point& point, std::size_t block) const;
  /// Nothing if the point does not have it.
  [[nodiscard]] std::optional<Value> read(const Point& point, std::size_t source) const;
  /// Nothing if the point lacks an operand, and null if there is no result.
  [[nodiscard]] std::optional<Value> compute(const Point& point, const Computed& computed) const;
  /// Whether the point has `member`, given that it has the group around it.
  [[nodiscard]] bool has(const Point& point, const Node& group, const Node& member) const;

  Domain space;
  Node root;
  std::vector<Source> sources;
  std::vector<Gate> gates{1};  ///< One for each block.
};

}  // namespace gpuherd::search
