#pragma once

#include <functional>
#include <string_view>

#include "output/number.hpp"

namespace gpuherd::output {

/// Dictionaries nested deeper than this are skipped.
constexpr int max_dictionary_depth = 8;

struct Entry {
  /// The keys that lead to it, joined by `/`.
  std::string_view path;
  /// The last of them.
  std::string_view key;
  Number number;
};

/// Whether `text` starts with a brace and a quoted key.
bool starts_dictionary(std::string_view text);

/// Removes the JSON or Python dictionary that `text` starts with, and visits each entry that is a number
/// under a printable key. Where the dictionary stops making sense, `text` is left at that point.
void take_dictionary(std::string_view& text, const std::function<void(const Entry&)>& visit);

}  // namespace gpuherd::output
