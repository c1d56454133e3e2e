#include "search/memo.hpp"

#include "base/text.hpp"

namespace gpuherd::search {

/// Far more trials than a sweep can have, and safe to count on from.
constexpr std::int64_t max_count = 2'000'000'000;

std::string with_note(std::string memo, std::string_view key, int count) {
  memo.append(memo.empty() ? "" : " ").append(key).append("=").append(std::to_string(count));
  return memo;
}

std::optional<int> note_in(std::string_view memo, std::string_view key) {
  for (const std::string_view word : split(memo, ' ')) {
    if (!word.starts_with(key) || !word.substr(key.size()).starts_with('=')) continue;
    const std::optional<std::int64_t> count = parse_integer(word.substr(key.size() + 1));
    if (count && *count >= 0 && *count <= max_count) return static_cast<int>(*count);
  }
  return std::nullopt;
}

}  // namespace gpuherd::search
