#pragma once

#include <optional>
#include <span>

#include "cli/top/line.hpp"

// Pictures made of characters. Each still reads without colour.

namespace gpuherd::cli::top {

/// A part of a bar.
struct Segment {
  double amount = 0;
  std::string_view glyph;
  Ink ink = Ink::usual;
  std::string label;  ///< Written into it, if there is room.
};

/// `segments` side by side, in `columns` that stand for `whole`. One that is not empty gets a column at
/// least, while there are any left.
Line stacked_bar(std::span<const Segment> segments, double whole, std::size_t columns);

Line progress_bar(double share, std::size_t columns, Ink ink);

/// `percentages` from left to right, two to a column, as an area that is `rows` high.
Lines area_graph(std::span<const std::optional<double>> percentages, std::size_t rows, Style style);

/// The ASCII character that stands for one of the picture's characters; `?` for any other.
char in_ascii(char32_t character);

}  // namespace gpuherd::cli::top
