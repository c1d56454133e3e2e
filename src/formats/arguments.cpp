#include "formats/arguments.hpp"

#include <optional>

#include "base/json.hpp"
#include "formats/hydra_text.hpp"
#include "formats/python_text.hpp"

namespace gpuherd::formats {
namespace {

struct ArgumentList {
  void add_parameter(const std::string& path, const Json& value) {
    if (const auto flag = flags.find(path); flag != flags.end()) return add_flagged(flag->second, value);
    if (style.for_hydra && value.is_object()) {
      for (const auto& [name, member] : value.items()) add_parameter(path + "." + name, member);
    } else if (const std::optional<Json> rest = add_flagged_members(path, value)) {
      add(std::string(style.prefix) + path, *rest, style);
    }
  }

  /// Returns what is left of `value`, unless it had members and all were taken.
  std::optional<Json> add_flagged_members(const std::string& path, const Json& value) {
    if (flags.empty() || !value.is_object() || value.empty())
      return std::optional<Json>(std::in_place, value);
    Json rest = Json::object();
    for (const auto& [name, member] : value.items()) {
      const std::string inner = path + "." + name;
      if (const auto flag = flags.find(inner); flag != flags.end()) {
        add_flagged(flag->second, member);
      } else if (std::optional<Json> kept = add_flagged_members(inner, member)) {
        rest[name] = *std::move(kept);
      }
    }
    if (rest.empty()) return std::nullopt;
    return std::optional<Json>(std::in_place, std::move(rest));
  }

  void add_flagged(const std::string& flag, const Json& value) {
    if (!flag.starts_with('-')) return add(std::string(style.prefix) + flag, value, style);
    if (is_switch_pair(flag)) {
      const std::size_t slash = flag.find('/');
      const std::string word = value == true ? flag.substr(0, slash) : flag.substr(slash + 1);
      if (!word.empty()) words.push_back(word);
      return;
    }
    // getopt would take the `=` of `-b=32` as part of the value.
    const ArgumentStyle one_letter{.joined = false, .bare_booleans = true, .for_hydra = style.for_hydra};
    add(flag, value, flag.size() == 2 ? one_letter : style);
  }

  void add(const std::string& spelling, const Json& value, const ArgumentStyle& manner) {
    const std::string text = manner.for_hydra ? hydra_text(value) : python_str(value);
    if (manner.bare_booleans && value.is_boolean()) {
      if (value == true) words.push_back(spelling);
    } else if (manner.joined) {
      words.push_back(spelling + "=" + text);
    } else {
      words.insert(words.end(), {spelling, text});
    }
  }

  const ArgumentStyle& style;
  const std::map<std::string, std::string>& flags;
  std::vector<std::string> words;
};

}  // namespace

bool is_switch_pair(std::string_view flag) {
  return flag.starts_with('-') && flag.find('/') != std::string_view::npos;
}

std::vector<std::string> arguments_for(const Json& params, const ArgumentStyle& style,
                                       const std::map<std::string, std::string>& flags) {
  ArgumentList list{style, flags};
  for (const auto& [name, value] : params.items()) list.add_parameter(name, value);
  return std::move(list.words);
}

}  // namespace gpuherd::formats
