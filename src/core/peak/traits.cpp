#include "core/peak/traits.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::core {
namespace {

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

std::size_t key_under(std::size_t parent, std::string_view name) {
  return hash_of(std::to_string(parent) + '/' + std::string(name));
}

Trait leaf(std::size_t key, const Json& value) {
  if (value.is_number()) {
    const auto number = value.get<double>();
    // A negative whole number is a code, as in -1 for "no limit". A negative fraction is no size.
    if (number >= 0 || number != std::floor(number)) return {key, Trait::amount, std::max(number, 0.0)};
  }
  return {key, hash_of(json_text(value))};
}

void collect(const Json& value, std::size_t key, Traits& traits) {
  if (traits.size() > max_traits) return;
  if (!value.is_structured()) return traits.push_back(leaf(key, value));
  if (value.is_array()) traits.push_back({key, Trait::amount, static_cast<double>(value.size())});
  for (const auto& member : value.items()) collect(member.value(), key_under(key, member.key()), traits);
}

}  // namespace

Traits traits_of(std::string_view params) {
  if (trim(params).empty()) return {};
  if (params.size() <= max_trait_text) {
    Traits traits;
    if (const Result<Json> json = parse_json(params); json && json->is_object()) {
      collect(*json, 0, traits);
      std::ranges::sort(traits, {}, &Trait::key);
      if (traits.size() <= max_traits) return traits;
    }
  }
  return {{.kind = hash_of(params)}};
}

Trait trait_at(const Traits& traits, std::size_t key) {
  const auto found = std::ranges::lower_bound(traits, key, {}, &Trait::key);
  return found != traits.end() && found->key == key ? *found : Trait{.key = key};
}

}  // namespace gpuherd::core
