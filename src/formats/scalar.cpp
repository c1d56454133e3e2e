#include "formats/scalar.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>

#include <re2/re2.h>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::formats {
namespace {

bool is_among(std::string_view text, std::initializer_list<std::string_view> spellings) {
  return std::ranges::find(spellings, text) != spellings.end();
}

std::string without_underscores(std::string text) {
  std::erase(text, '_');
  return text;
}

Error out_of_range(std::string_view text) {
  return bad_input("{} is out of range for a number; put it in quotes if it is text", clipped(text, 40));
}

Result<Json> integer_value(std::string_view text, const std::string& digits, int base) {
  std::uint64_t size = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), size, base).ec != std::errc{}) {
    return out_of_range(text);
  }
  if (base == 10 && digits.starts_with('0') && size > 9 && digits.find_first_of("89") == std::string::npos) {
    return bad_input("{} may be octal or decimal; remove the leading zero, or put it in quotes",
                     clipped(text, 40));
  }
  if (!text.starts_with('-')) return Json(size);
  if (size - 1 > std::numeric_limits<std::int64_t>::max() && size != 0) return out_of_range(text);
  return Json(static_cast<std::int64_t>(0 - size));
}

}  // namespace

bool spells_null(std::string_view text) { return is_among(text, {"", "~", "null", "Null", "NULL"}); }

Result<Json> plain_value(std::string_view text) {
  static const RE2 integer(R"([-+]?(?:(\d[\d_]*)|0x([[:xdigit:]][[:xdigit:]_]*)|0b([01][01_]*)))");
  static const RE2 real(R"([-+]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?)");
  static const RE2 not_finite(R"([-+]?(?:\.inf|\.Inf|\.INF|Infinity)|\.nan|\.NaN|\.NAN|NaN)");

  if (spells_null(text)) return Json();
  if (is_among(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"})) return Json(true);
  if (is_among(text, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) return Json(false);
  const std::string word(text);
  if (std::string decimal, hexadecimal, binary;
      RE2::FullMatch(word, integer, &decimal, &hexadecimal, &binary)) {
    const int base = !decimal.empty() ? 10 : !hexadecimal.empty() ? 16 : 2;
    return integer_value(text, without_underscores(decimal + hexadecimal + binary), base);
  }
  if (RE2::FullMatch(word, real)) {
    const std::optional<double> number = parse_real(without_underscores(word));
    if (!number) return out_of_range(text);
    return Json(*number);
  }
  if (RE2::FullMatch(word, not_finite)) {
    return bad_input("{} is not a finite number; write one, or put it in quotes to pass it as text", text);
  }
  return Json(word);
}

}  // namespace gpuherd::formats
