#include "core/metric_file.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuherd::core {
namespace {

constexpr auto npos = std::string_view::npos;

bool goes_up(std::string_view path) { return std::ranges::count(split(path, '/'), "..") > 0; }

/// Whether what stands beside the id at `at` could be digits, so that `run1*` also matches `run12`.
bool id_runs_on(std::string_view pattern, std::size_t at) {
  const std::string_view before = pattern.substr(0, at);
  const std::string_view after = pattern.substr(at + trial_id_macro.size());
  return (!before.empty() && std::string_view("*?]}").find(before.back()) != npos) ||
         after.find_first_of("*?[$") == 0;
}

}  // namespace

Result<std::string> parse_metric_file(std::string_view pattern) {
  const bool in_own_folder = pattern.starts_with(trial_dir_macro);
  const std::string_view rest = pattern.substr(in_own_folder ? trial_dir_macro.size() : 0);
  if (rest.size() > max_file_pattern_bytes + (in_own_folder ? 1 : 0) || rest.find('\0') != npos)
    return bad_input("this is no path; give a pattern of at most {} bytes", max_file_pattern_bytes);
  if (rest.find(trial_dir_macro) != npos || (in_own_folder && !rest.empty() && !rest.starts_with('/')))
    return bad_input("{0} is a whole path; put it first, as in {0}/metrics.csv", trial_dir_macro);
  if (pattern.starts_with('~')) return bad_input("~ is not expanded; write the path in full");

  const std::size_t id = in_own_folder ? npos : pattern.rfind(trial_id_macro);
  if (id != npos && id_runs_on(pattern, id)) {
    return bad_input("it could match another trial's files, as 1* matches 12; put a / or _ beside {}",
                     trial_id_macro);
  }
  if (id != npos ? goes_up(pattern.substr(id)) : pattern.starts_with('/') || goes_up(pattern)) {
    return bad_input(
        "trials would read each other's files; have the script write under {}, or put {} in the path",
        trial_dir_macro, trial_id_macro);
  }
  return in_own_folder || id != npos ? std::string(pattern) : strfmt("{}/{}", trial_dir_macro, pattern);
}

}  // namespace gpuherd::core
