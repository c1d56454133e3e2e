#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuherd::cli::top {

/// The terminal's own colours, so that its theme holds. The values are its codes.
enum class Ink { usual = 0, red = 1, green = 2, yellow = 3, blue = 4, magenta = 5, cyan = 6 };

struct Style {
  Ink ink = Ink::usual;
  bool bold = false;
  bool dim = false;
  bool reverse = false;
};

constexpr Style strong{.bold = true};
constexpr Style faint{.dim = true};

struct Span {
  std::string text;
  Style style;
};

/// One row of the screen. It holds only printable text, whatever it is given.
class Line {
 public:
  Line() = default;
  explicit Line(std::string_view text, Style style = {}) { add(text, style); }

  Line& add(std::string_view text, Style style = {});
  Line& add(const Line& more);
  Line& repeat(std::string_view glyph, std::size_t times, Style style = {});
  /// Pads it or cuts it, with an ellipsis, to exactly `columns`.
  Line& fit(std::size_t columns);
  /// The same, with the padding in front.
  Line& fit_right(std::size_t columns);
  Line& restyle(Style style);

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  [[nodiscard]] std::string text() const;

 private:
  std::vector<Span> spans_;
  std::size_t width_ = 0;
};

using Lines = std::vector<Line>;

/// `text` broken at spaces into lines within `columns`.
Lines paragraph(std::string_view text, std::size_t columns, Style style = {});

/// `left` and `right` at the two ends of `columns`. It is `left` that is cut.
Line spread(Line left, const Line& right, std::size_t columns);

/// What is left of `columns` after `taken`, or 0.
constexpr std::size_t less(std::size_t columns, std::size_t taken) {
  return columns > taken ? columns - taken : 0;
}

}  // namespace gpuherd::cli::top
