#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace gpuherd {
namespace {

struct Unit {
  std::string_view symbol;
  std::string_view word;  ///< Any start of it, or its plural, is accepted: `min`, `hours`.
  Duration length;
};

constexpr std::array<Unit, 6> units{{{"d", "days", 24h},
                                     {"h", "hours", 1h},
                                     {"m", "minutes", 1min},
                                     {"s", "seconds", 1s},
                                     {"ms", "", 1ms},
                                     {"us", "", 1us}}};

constexpr std::string_view numerals = "0123456789.";

/// Microseconds in `1h30m`.
std::optional<double> read_with_units(std::string_view text) {
  double total = 0;
  while (!text.empty()) {
    const std::size_t unit_at = std::min(text.find_first_not_of(numerals), text.size());
    const std::size_t end = std::min(text.find_first_of(numerals, unit_at), text.size());
    const std::optional<double> number = parse_real(text.substr(0, unit_at));
    const std::string_view name = trim(text.substr(unit_at, end - unit_at));
    const auto* unit = std::ranges::find_if(
        units, [&](const Unit& known) { return known.symbol == name || known.word.starts_with(name); });
    if (!number || name.empty() || unit == units.end()) return std::nullopt;
    total += *number * static_cast<double>(unit->length.count());
    text.remove_prefix(end);
  }
  return total;
}

/// Microseconds in `01:30:00` or `2-12:00:00`.
std::optional<double> read_clock(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ':');
  if (fields.size() != 3 || text.find_first_not_of("0123456789:-") != std::string_view::npos)
    return std::nullopt;
  std::string hours(fields[0]);
  std::ranges::replace(hours, '-', 'd');
  return read_with_units(strfmt("{}h{}m{}s", hours, fields[1], fields[2]));
}

/// Whether `text` is `shape` with any digit for each 0.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape,
                            [](char a, char b) { return b == '0' ? a >= '0' && a <= '9' : a == b; });
}

int number_at(std::string_view text, std::size_t place, std::size_t digits = 2) {
  return static_cast<int>(*parse_integer(text.substr(place, digits)));
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const std::string lower = lowercase(trim(text));
  const std::string shown = printable(clipped(text, 40));
  if (parse_real(lower) && lower.find_first_not_of(numerals) == std::string::npos) {
    return bad_input("'{0}' has no unit; write {0}s, {0}m or {0}h", shown);
  }
  const std::optional<double> count =
      lower.find(':') == std::string::npos ? read_with_units(lower) : read_clock(lower);
  if (lower.empty() || !count)
    return bad_input("'{}' is not a duration; write one like 90s, 1h30m or 01:30:00", shown);
  if (*count > static_cast<double>(max_duration.count()))
    return bad_input("'{}' is more than ten years", shown);
  return Duration(std::llround(*count));
}

std::string duration_text(Duration duration) {
  std::string text;
  for (const Unit& unit : units) {
    if (duration >= unit.length) text += strfmt("{}{}", duration / unit.length, unit.symbol);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

std::string time_text(Time time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  return strfmt("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", static_cast<int>(date.year()),
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::optional<Time> parse_time(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, shape.size()), shape)) return std::nullopt;
  const auto date = std::chrono::year(number_at(text, 0, 4)) / number_at(text, 5) / number_at(text, 8);
  const int hour = number_at(text, 11), minute = number_at(text, 14), second = number_at(text, 17);
  if (!date.ok() || hour > 23 || minute > 59 || second > 59) return std::nullopt;
  Time time = std::chrono::sys_days(date) + hour * 1h + minute * 1min + second * 1s;

  text.remove_prefix(shape.size());
  if (has_shape(text.substr(0, 2), ".0")) {
    text.remove_prefix(1);
    for (Duration place = 100ms; has_shape(text.substr(0, 1), "0"); place /= 10, text.remove_prefix(1))
      time += number_at(text, 0, 1) * place;
  }
  if (text == "Z") return time;
  if (!has_shape(text, "+00:00") && !has_shape(text, "-00:00")) return std::nullopt;
  const Duration offset = number_at(text, 1) * 1h + number_at(text, 4) * 1min;
  return text.starts_with('+') ? time - offset : time + offset;
}

}  // namespace gpuherd
