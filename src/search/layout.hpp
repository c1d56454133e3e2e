#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "base/json_fwd.hpp"
#include "search/config.hpp"
#include "search/scale.hpp"

namespace gpuherd::search {

/// A value for each dimension; for a choice, the index of the option. The values of dimensions that
/// the point's choices leave out mean nothing.
using Point = std::vector<double>;

/// One thing that a sampler decides: a number if it has a scale, else a choice.
struct Dimension {
  std::size_t block = 0;
  std::optional<Scale> scale;
  std::optional<Integers> integers;  ///< Set for a plain range of integers, which a grid takes in order.
  std::vector<double> weights;       ///< One for each distinct option.
};

/// Dimensions that always occur together: the outermost ones, or those inside one option of a choice.
struct Block {
  struct Option {
    std::size_t dimension = 0;
    std::size_t index = 0;
  };

  std::optional<Option> inside;
  std::vector<std::size_t> dimensions;
};

/// A space laid out flat, with the way between its points and their JSON. A choice comes before the
/// dimensions and blocks inside it.
class Layout {
 public:
  Layout(const Domain& root, GridOrder order);

  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }

  /// Whether the choices of `point` lead to the block.
  [[nodiscard]] bool reaches(const Point& point, std::size_t block) const;

  /// Two points are the same trial exactly when their texts are equal.
  [[nodiscard]] std::string text_of(const Point& point) const;

  /// Nothing if `text` is not JSON, or not in the space.
  [[nodiscard]] std::optional<Point> point_of(std::string_view text) const;

 private:
  struct Node;
  struct Number {
    std::size_t dimension = 0;
  };
  struct Options {
    std::size_t dimension = 0;
    std::vector<Node> nodes;
    std::unordered_map<std::string, std::size_t> constants;  ///< From JSON text to index.
  };
  struct Members {
    std::vector<std::string> names;
    std::vector<std::string> quoted_names;
    std::vector<Node> nodes;
  };
  struct Node {
    std::variant<Constant, Number, Options, Members> kind;
  };

  Node add(const Domain& domain, std::size_t block, GridOrder order);
  Options add_options(const Choice& choice, std::size_t block, GridOrder order);
  Members add_members(const Group& group, std::size_t block, GridOrder order);
  std::size_t add_dimension(Dimension dimension);

  void write(const Node& node, const Point& point, std::string& text) const;
  bool read(const Node& node, const Json& value, Point& point) const;
  bool read_options(const Options& options, const Json& value, Point& point) const;
  bool read_members(const Members& members, const Json& value, Point& point) const;

  std::vector<Dimension> dimensions_;
  std::vector<Block> blocks_{1};
  Node root_;
};

}  // namespace gpuherd::search
