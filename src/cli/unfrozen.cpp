#include "cli/unfrozen.hpp"

#include <filesystem>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "code/file_kinds.hpp"
#include "code/git.hpp"

namespace gpuherd::cli {

namespace fs = std::filesystem;

void warn_of_unfrozen_script(const Json& answer, const std::vector<std::string>& command) {
  const std::optional<Json> snapshot = optional_member<Json>(answer, "snapshot");
  if (!snapshot) return;
  std::error_code absent;
  const std::string tree = fs::canonical(os_string_from(snapshot->at("tree")), absent);
  const fs::path folder = os_string_from(snapshot->at("folder"));
  const std::string line = join(command, " ");
  for (const std::string_view word : split(line, ' ')) {
    if (word.starts_with('/') || !code::is_source(word)) continue;
    const std::string script = fs::canonical(folder / word, absent);
    if (absent || code::relative_to(tree, script)) continue;
    say(strfmt("{} is ignored or outside the checkout, so it is not frozen, and runs as it is then",
               printable(word)));
    return;
  }
}

}  // namespace gpuherd::cli
