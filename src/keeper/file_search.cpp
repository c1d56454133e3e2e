#include "keeper/file_search.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "base/wildcards.hpp"
#include "output/origin.hpp"

namespace gpuherd::keeper {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view any_folders = "**";
constexpr std::string_view in_a_folder = "**/*tfevents*";

/// One that is about to be renamed would be read twice.
bool is_temporary(const std::string& name) {
  const std::string lower = lowercase(name);
  return output::format_by_name(name) != output::FileFormat::events &&
         (lower.starts_with("tmp") || lower.find(".tmp") != std::string::npos ||
          lower.find("_tmp") != std::string::npos);
}

bool takes_file(const std::string& wildcard, const std::string& name) {
  return ::fnmatch(wildcard.c_str(), name.c_str(), FNM_PERIOD | FNM_CASEFOLD) == 0 && !is_temporary(name) &&
         (!wildcard.ends_with('*') || output::format_by_name(name));
}

class Searcher {
 public:
  FileSearch run(std::span<const std::string> patterns) && {
    for (const std::string_view pattern : patterns) reach(pattern.starts_with('/') ? "/" : "", pattern);
    for (; !ahead_.empty() && !found_.gave_up(); ahead_.pop_front()) visit(ahead_.front());
    std::ranges::sort(found_.paths, [](const std::string& a, const std::string& b) {
      return ::strverscmp(a.c_str(), b.c_str()) < 0;
    });
    // A file that only a link leads to is found, and one that is found anyway keeps its own name.
    for (const auto& [path, identity] : links_) {
      if (files_.insert(identity).second) found_.paths.push_back(path);
    }
    return std::move(found_);
  }

 private:
  /// A path, and what is left of the pattern there.
  using Place = std::pair<std::string, std::string_view>;
  using Identity = std::pair<dev_t, ino_t>;

  void reach(std::string path, std::string_view rest) {
    rest.remove_prefix(std::min(rest.find_first_not_of('/'), rest.size()));
    const auto [place, is_new] = reached_.emplace(std::move(path), rest);
    if (is_new && rest.empty()) return arrive(place->first);
    if (is_new) ahead_.push_back(*place);
  }

  void visit(const Place& place) {
    const auto& [path, pattern] = place;
    ++found_.entries;
    const std::string name(pattern.substr(0, pattern.find('/')));
    const std::string_view rest = pattern.substr(name.size());
    if (const std::optional<std::string> literal = without_wildcards(name))
      return reach(*literal == "." && !path.empty() ? path : (fs::path(path) / *literal).string(), rest);

    const bool is_last = rest.find_first_not_of('/') == std::string_view::npos;
    if (name == any_folders) reach(path, is_last ? "*" : rest);
    for_each_entry(path, [&](const fs::directory_entry& entry, bool is_folder) {
      const std::string found = entry.path().filename();
      if (is_folder && ::fnmatch(name.c_str(), found.c_str(), FNM_PERIOD) == 0) {
        reach(fs::path(path) / found, name == any_folders ? pattern : rest);
      } else if (std::error_code ignored;
                 rest.empty() && takes_file(name, found) && !entry.is_directory(ignored)) {
        reach(fs::path(path) / found, "");
      }
    });
  }

  template <typename Visit>
  void for_each_entry(const std::string& folder, Visit visit) {
    std::error_code error;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
         !error && entry != end && !found_.gave_up(); entry.increment(error)) {
      ++found_.entries;
      std::error_code ignored;
      visit(*entry, !entry->is_symlink(ignored) && entry->is_directory(ignored));
    }
  }

  void arrive(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return;
    if (S_ISDIR(status.st_mode)) reach(path, in_a_folder);
    if (!S_ISREG(status.st_mode)) return;
    const Identity identity{status.st_dev, status.st_ino};
    if (std::error_code ignored; fs::is_symlink(path, ignored)) {
      links_.emplace(path, identity);
    } else if (files_.insert(identity).second) {
      found_.paths.push_back(path);
    }
  }

  std::deque<Place> ahead_;
  std::set<Place> reached_;
  std::set<Identity> files_;
  std::set<std::pair<std::string, Identity>> links_;
  FileSearch found_;
};

}  // namespace

FileSearch search_files(std::span<const std::string> patterns) { return Searcher().run(patterns); }

}  // namespace gpuherd::keeper
