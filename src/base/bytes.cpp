#include "base/bytes.hpp"

#include <array>
#include <cmath>

#include "base/text.hpp"

namespace gpuherd {

Result<Bytes> parse_bytes(std::string_view text) {
  const std::string lower = lowercase(trim(text));
  const std::size_t unit_at = lower.find_last_of("0123456789.") + 1;
  const std::optional<double> number = parse_real(std::string_view(lower).substr(0, unit_at));
  const std::string_view unit = trim(std::string_view(lower).substr(unit_at));
  const std::string shown = printable(clipped(text, 40));
  if (!number || *number < 0) return bad_input("'{}' is not a size; write one like 8G or 512M", shown);
  if (unit.empty()) return bad_input("'{0}' has no unit; write {0}G or {0}M", shown);

  const std::size_t power = std::string_view("bkmgt").find(unit[0]);
  const std::string_view suffix = unit.substr(1);
  if (power == std::string_view::npos ||
      !(suffix.empty() || (power > 0 && (suffix == "b" || suffix == "ib")))) {
    return bad_input("'{}' has an unknown unit; use K, M, G or T, as in 8G", shown);
  }
  const double count = std::ldexp(*number, static_cast<int>(power) * 10);
  if (count > static_cast<double>(max_bytes.count))
    return bad_input("'{}' is more than {}", shown, max_bytes);
  return Bytes{std::llround(count)};
}

std::string to_string(Bytes size) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(size.count);
  std::size_t unit = 0;
  for (; std::abs(value) >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return strfmt("{} {}", std::round(value * 10) / 10, units[unit]);
}

}  // namespace gpuherd
