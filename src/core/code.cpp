#include "core/code.hpp"

namespace gpuherd::core {

std::string to_string(const CodeVersion& version) {
  constexpr std::size_t commit_digits = 12;
  const std::string commit = version.commit.empty() ? "uncommitted" : version.commit.substr(0, commit_digits);
  return version.changes.empty() ? commit : commit + '+' + version.changes;
}

}  // namespace gpuherd::core
