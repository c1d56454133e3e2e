#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the path of a metric file says of it.

namespace gpuherd::output {

enum class FileFormat { csv, json, events };

/// The format that the last name of `path` promises, in any letter case.
std::optional<FileFormat> format_by_name(std::string_view path);

/// The part of the data that numbers were measured on. A sweep would rather go by a later one.
enum class Split { none, training, test, validation };

struct Origin {
  /// Tells it from other files with the same names: its own name if that has a split's, else its folder's.
  std::string label;
  Split split = Split::none;
  /// Its path without the split's name, which Keras' `train` and `validation` have in common.
  std::string family;

  /// Whether the two measure the same things, and a name without a label means those of `other`.
  [[nodiscard]] bool yields_to(const Origin& other) const {
    return split != Split::none && split < other.split && family == other.family;
  }
};

Origin origin_of(std::string_view path);

/// Whether a word of `name` is one such as `train` or `val`.
bool names_a_split(std::string_view name);

}  // namespace gpuherd::output
