#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuherd::cli {

/// Where text will be shown. The default is a file or a pipe.
struct Screen {
  std::size_t columns = std::numeric_limits<std::size_t>::max();
  std::size_t rows = std::numeric_limits<std::size_t>::max();
  bool colour = false;
  bool redraws = false;  ///< The cursor can be moved.
};

/// The values are the terminal's own codes.
enum class Colour { none = 0, dim = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

std::string painted(std::string_view text, Colour colour, const Screen& screen);

/// How many columns of a terminal printable `text` takes.
std::size_t width_of(std::string_view text);

/// Printable `text` within `columns`, ending in an ellipsis if it had to be cut.
std::string fitted(std::string_view text, std::size_t columns);

/// Printable `text` as lines within `columns`, broken at spaces where it has any.
std::vector<std::string> wrapped(std::string_view text, std::size_t columns);

/// Rows under a header, in aligned columns.
class Table {
 public:
  enum class Layout {
    left,
    right,
    elastic,  ///< To the left, and cut short when the screen is too narrow.
  };
  struct Column {
    std::string_view header;
    Layout layout = Layout::left;
    bool optional = false;  ///< It is left out unless a cell of it has text.
  };
  struct Cell {
    std::string text;
    Colour colour = Colour::none;
  };

  explicit Table(std::vector<Column> columns);

  /// Takes a cell for each column. Any bytes will do, since they are made printable.
  void add(std::vector<Cell> row);

  /// A line for the header and for each row, none wider than the screen.
  [[nodiscard]] std::string render(const Screen& screen) const;

 private:
  [[nodiscard]] std::vector<std::size_t> widths_within(std::size_t columns) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace gpuherd::cli
