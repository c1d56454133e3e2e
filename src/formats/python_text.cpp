#include "formats/python_text.hpp"

#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::formats {
namespace {

std::string string_repr(std::string_view text) {
  const auto holds = [&](char letter) { return text.find(letter) != std::string_view::npos; };
  const char quote = holds('\'') && !holds('"') ? '"' : '\'';
  std::string repr(1, quote);
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == quote || letter == '\\') {
      repr += {'\\', letter};
    } else if (const std::size_t named = std::string_view("\n\r\t").find(letter);
               named != std::string_view::npos) {
      repr += {'\\', "nrt"[named]};
    } else if (byte < 0x20 || byte == 0x7F) {
      repr += strfmt("\\x{:02x}", byte);
    } else {
      repr += letter;
    }
  }
  return repr + quote;
}

std::string scalar_json(const Json& value) {
  return value.is_number_float() ? real_text(value.get<double>()) : json_text(value);
}

std::string scalar_repr(const Json& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  return value.is_string() ? string_repr(value.get_ref<const std::string&>()) : scalar_json(value);
}

std::string spelled(const Json& value, std::string (*scalar)(const Json&)) {
  if (value.is_primitive()) return scalar(value);
  std::vector<std::string> parts;
  for (const auto& [key, member] : value.items()) {
    parts.push_back((value.is_object() ? scalar(key) + ": " : "") + spelled(member, scalar));
  }
  return value.is_object() ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

}  // namespace

std::string python_str(const Json& value) {
  return value.is_string() ? value.get<std::string>() : spelled(value, scalar_repr);
}

std::string python_json(const Json& value) { return spelled(value, scalar_json); }

}  // namespace gpuherd::formats
