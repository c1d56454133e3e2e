#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "formats/report.hpp"

namespace gpuherd::formats {

constexpr std::size_t max_document_bytes = std::size_t{4} << 20;
constexpr std::size_t max_document_depth = 64;
/// These two count what an alias repeats each time, as `max_document_bytes` also does.
constexpr std::size_t max_document_values = 200'000;
constexpr std::size_t max_mapping_keys = 5'000;

/// A value of a YAML or JSON file. Aliases and merge keys are already resolved.
struct Node {
  enum class Shape {
    plain,   ///< A scalar without quotes, whose spelling gives its type. An empty one is null.
    quoted,  ///< A scalar that is text, whatever it holds.
    list,
    mapping,
  };

  Shape shape = Shape::plain;
  int line = 0;     ///< For a member of a mapping, that of its key.
  std::string key;  ///< For a member of a mapping.
  std::string text;
  std::vector<Node> children;
  std::string flag;  ///< What was typed, if the command line gave this value. Faults then name that.
};

/// The text of a regular file within the size limit. It never waits, as it would on a pipe.
Result<std::string> read_document_text(const std::string& path);

/// Parses YAML, of which JSON is a part. Faults go to `report` under the name `source`. After a repeated
/// key the document is still returned, so that its other faults can be found.
std::optional<Node> parse_document(std::string_view text, const std::string& source, Report& report);

}  // namespace gpuherd::formats
