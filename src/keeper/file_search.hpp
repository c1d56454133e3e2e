#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace gpuherd::keeper {

/// A search gives up after this many folders and their entries. It goes by depth, shallowest first.
constexpr std::size_t max_searched_entries = 20'000;

struct FileSearch {
  /// Regular files, each once however many links it has, with numbers in order: `version_9`, `version_10`.
  std::vector<std::string> paths;
  std::size_t entries = 0;  ///< How many it went through.

  [[nodiscard]] bool gave_up() const { return entries >= max_searched_entries; }
};

/// The metric files that any of the `patterns` names.
///
/// Patterns are as in a shell, with `**` for any number of folders. A folder stands for the event files at
/// any depth in it, and a last `*` for the names that promise a format. Wildcards pass over hidden names,
/// temporary files and links to folders.
FileSearch search_files(std::span<const std::string> patterns);

}  // namespace gpuherd::keeper
