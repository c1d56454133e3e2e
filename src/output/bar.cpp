#include "output/bar.hpp"

#include <algorithm>
#include <cstddef>

#include "base/text.hpp"
#include "output/number.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The place of the bracket in ` [00:01<` or ` [00:01, `. A log's `[12:30:01]` is neither.
std::size_t find_clock(std::string_view text) {
  for (std::size_t at = text.find('[', 1); at != npos; at = text.find('[', at + 1)) {
    if (text[at - 1] != ' ') continue;
    const std::string_view minutes = skip_while(text.substr(at + 1), is_digit);
    if (!is_digit(peek(text, at + 1)) || peek(minutes) != ':') continue;
    const std::string_view rest = skip_while(minutes, [](char c) { return is_digit(c) || c == ':'; });
    if (rest.starts_with('<') || (rest.starts_with(", ") && contains(rest.substr(0, 32), "/"))) return at;
  }
  return npos;
}

/// `text` without the digits at its end.
std::string_view before_digits(std::string_view text) {
  return text.substr(0, text.find_last_not_of("0123456789") + 1);
}

/// Reads `12/43`, `12/?` or `12it`. A scaled count, `1.2k/4.3k`, gives nothing.
Count read_counter(std::string_view counter) {
  const std::string_view rest = skip_while(counter, is_digit);
  if (rest.starts_with('.')) return {};
  const auto done = parse_integer(counter.substr(0, counter.size() - rest.size()));
  if (rest.starts_with('/')) return {done, as_count(parse_real(rest.substr(1)))};
  return contains(rest, "/") ? Count{} : Count{done};
}

}  // namespace

std::optional<Bar> find_bar(std::string_view line) {
  const std::size_t clock = find_clock(line);
  if (clock == npos) return std::nullopt;
  const std::string_view head = line.substr(0, clock - 1);
  const std::size_t counter = head.rfind(' ') + 1;
  if (!is_digit(peek(head, counter))) return std::nullopt;

  Bar bar{.text = line.substr(0, clock + bracketed_length(line.substr(clock))),
          .description = head.substr(0, counter),
          .count = read_counter(head.substr(counter))};
  // A narrow terminal cuts the last detail short.
  bar.details = bar.text.substr(clock + 1);
  bar.details = bar.details.substr(0, bar.details.rfind(bar.details.ends_with(']') ? ']' : ','));

  if (const std::size_t meter = head.rfind("%|"); meter != npos) {
    bar.description = before_digits(head.substr(0, meter));
    const std::string_view percent = head.substr(0, meter).substr(bar.description.size());
    if (!bar.count.done) bar.count = {parse_integer(percent), 100};
  }
  return bar;
}

std::optional<std::int64_t> bar_epoch(std::string_view frame) {
  constexpr std::size_t description_bytes = 64;
  const std::size_t word = frame.substr(0, description_bytes).find("poch");
  if (word == npos) return std::nullopt;
  const std::string_view number =
      skip_while(frame.substr(word + 4), [](char c) { return c == ' ' || c == ':' || c == '=' || c == '['; });
  const std::string_view rest = skip_while(number, is_digit);
  // In `Epoch:  50%|` and `Epoch: 12it` the number is the bar's own.
  if (peek(rest) == '%' || is_letter(peek(rest)) || find_clock(rest) == npos) return std::nullopt;
  return parse_integer(number.substr(0, number.size() - rest.size()));
}

Count find_count(std::string_view line) {
  Count percent;
  while (!line.empty()) {
    const std::optional<Number> number = is_digit(line.front()) ? take_bare_number(line) : std::nullopt;
    if (!number) {
      line.remove_prefix(std::max<std::size_t>(word_length(line), 1));
    } else if (number->out_of) {
      return {as_count(number->amount), as_count(number->out_of)};
    } else if (peek(line) == '%' && !percent.done && number->amount <= 100) {
      percent = {as_count(number->amount), 100};
    }
  }
  return percent;
}

}  // namespace gpuherd::output
