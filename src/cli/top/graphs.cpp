#include "cli/top/graphs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace gpuherd::cli::top {
namespace {

constexpr char32_t first_braille = 0x2800;
constexpr std::size_t dots_in_a_row = 4;

std::size_t part_of(std::size_t whole, double share) {
  return static_cast<std::size_t>(std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>(whole)));
}

/// From 1 to `levels`, so that an idle card has a line and a gap in the readings has none.
std::size_t level_of(std::optional<double> percentage, std::size_t levels) {
  return percentage ? 1 + part_of(levels - 1, *percentage / 100) : 0;
}

/// The Braille pattern whose two columns are filled from below to these heights.
std::string braille(std::size_t left, std::size_t right) {
  constexpr std::array<unsigned, dots_in_a_row + 1> left_dots{0, 0x40, 0x44, 0x46, 0x47};
  constexpr std::array<unsigned, dots_in_a_row + 1> right_dots{0, 0x80, 0xA0, 0xB0, 0xB8};
  const unsigned dots = left_dots[std::min(left, dots_in_a_row)] | right_dots[std::min(right, dots_in_a_row)];
  if (dots == 0) return " ";
  return {'\xE2', static_cast<char>(0xA0 | dots >> 6), static_cast<char>(0x80 | (dots & 0x3F))};
}

}  // namespace

Line stacked_bar(std::span<const Segment> segments, double whole, std::size_t columns) {
  Line bar;
  double sum = 0;
  for (const Segment& segment : segments) {
    if (segment.amount <= 0 || bar.width() == columns) continue;
    sum += segment.amount;
    std::size_t width = std::max<std::size_t>(less(part_of(columns, sum / whole), bar.width()), 1);
    if (segment.label.size() < width) {
      bar.add(segment.label, {.ink = segment.ink, .reverse = true});
      width -= segment.label.size();
    }
    bar.repeat(segment.glyph, width, {segment.ink});
  }
  return bar.repeat("·", columns - bar.width(), faint);
}

Line progress_bar(double share, std::size_t columns, Ink ink) {
  const std::size_t done = part_of(columns, share);
  return Line().repeat("━", done, {ink}).repeat("─", columns - done, faint);
}

Lines area_graph(std::span<const std::optional<double>> percentages, std::size_t rows, Style style) {
  // One row of Braille has too few heights. The top one is left free, to part a graph from the one above.
  constexpr auto blocks = std::to_array<std::string_view>({" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"});
  const std::size_t levels = rows == 1 ? blocks.size() - 1 : rows * dots_in_a_row - 1;
  Lines graph;
  for (std::size_t row = rows; row-- > 0;) {
    std::string text;
    for (std::size_t at = 0; at + 1 < percentages.size(); at += 2) {
      const std::size_t left = less(level_of(percentages[at], levels), row * dots_in_a_row);
      const std::size_t right = less(level_of(percentages[at + 1], levels), row * dots_in_a_row);
      text += rows == 1 ? std::string(blocks[(left + right + 1) / 2]) : braille(left, right);
    }
    graph.emplace_back(text, style);
  }
  return graph;
}

char in_ascii(char32_t character) {
  constexpr std::u32string_view drawn = U"─│╭╮╰╯├┤━█░▒·▁▂▃▄▅▆▇▸↑↓…±";
  constexpr std::string_view plain = "-|++++++=#-%.__..::|>^v~~";
  static_assert(drawn.size() == plain.size());
  if (character < 0x80) return static_cast<char>(character);
  if (character >> 8 == first_braille >> 8) return " ...::|||"[std::popcount(character & 0xFFU)];
  const std::size_t at = drawn.find(character);
  return at == std::u32string_view::npos ? '?' : plain[at];
}

}  // namespace gpuherd::cli::top
