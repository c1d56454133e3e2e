#include "formats/hydra_text.hpp"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::formats {
namespace {

std::string string_text(const std::string& text) {
  static const RE2 word(R"([A-Za-z_/][\w./-]*)");
  constexpr std::array<std::string_view, 5> other_types{"true", "false", "null", "inf", "nan"};
  if (RE2::FullMatch(text, word) && std::ranges::count(other_types, lowercase(text)) == 0) return text;
  // Backslashes are escapes only in front of a quote, the closing one included.
  std::string quoted = "'";
  std::size_t backslashes = 0;
  for (const char letter : text) {
    if (letter == '\'') quoted.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    quoted += letter;
  }
  return quoted.append(backslashes, '\\') + "'";
}

/// The grammar has no quotes for a key.
std::string key_text(std::string_view key) {
  std::string escaped;
  for (const char letter : key) {
    if (std::string_view("\\()[]{}:=, \t").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

}  // namespace

std::string hydra_text(const Json& value) {
  if (value.is_string()) return string_text(value.get_ref<const std::string&>());
  if (value.is_number_float()) return real_text(value.get<double>());
  if (value.is_primitive()) return json_text(value);
  std::vector<std::string> parts;
  for (const auto& [key, member] : value.items()) {
    parts.push_back((value.is_object() ? key_text(key) + ":" : "") + hydra_text(member));
  }
  return value.is_object() ? "{" + join(parts, ",") + "}" : "[" + join(parts, ",") + "]";
}

}  // namespace gpuherd::formats
