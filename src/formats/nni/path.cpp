#include "formats/nni/path.hpp"

#include "base/process.hpp"

namespace gpuherd::formats {

std::optional<std::filesystem::path> read_nni_path(const Field& field, const std::filesystem::path& base) {
  const std::optional<std::string> text = field.text();
  if (!text) return std::nullopt;
  if (*text != "~" && !text->starts_with("~/")) return base / *text;
  const std::optional<std::string> home = environment_variable("HOME");
  if (!home) return field.fault("~ means nothing while HOME is not set; write the whole path");
  return *home + text->substr(1);
}

}  // namespace gpuherd::formats
