#include "cli/doctor/logind.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuherd::cli {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{1} << 20;
/// A file in an earlier folder hides those of the same name in later ones.
constexpr std::array config_folders{"/etc/systemd", "/run/systemd", "/usr/local/lib/systemd",
                                    "/usr/lib/systemd"};

std::optional<bool> parse_boolean(std::string_view text) {
  constexpr std::array<std::string_view, 6> yes{"1", "yes", "y", "true", "t", "on"};
  constexpr std::array<std::string_view, 6> no{"0", "no", "n", "false", "f", "off"};
  if (std::ranges::count(yes, lowercase(text)) > 0) return true;
  if (std::ranges::count(no, lowercase(text)) > 0) return false;
  return std::nullopt;
}

/// A list grows with each assignment, and an empty one resets it.
void assign(std::vector<std::string>& users, std::string_view text) {
  if (text.empty()) users.clear();
  for (const std::string_view user : split(text, ' ')) {
    if (!user.empty()) users.emplace_back(user);
  }
}

}  // namespace

bool LogoutPolicy::kills(std::string_view user) const {
  if (excluded_users ? std::ranges::count(*excluded_users, user) > 0 : user == "root") return false;
  return only_users.empty() ? kill : std::ranges::count(only_users, user) > 0;
}

LogoutPolicy parse_logout_policy(std::span<const std::string> files) {
  LogoutPolicy policy;
  std::optional<bool> stated;
  // Distributions compile in different defaults, and the file that they ship shows theirs in a comment.
  std::optional<bool> built_in;
  for (const std::string& file : files) {
    bool in_login = false;
    for (const std::string_view line : split(file, '\n')) {
      if (trim(line).starts_with('[')) in_login = trim(line) == "[Login]";
      const std::size_t equals = line.find('=');
      if (!in_login || equals == std::string_view::npos) continue;
      const std::string_view key = trim(line.substr(0, equals));
      const std::string_view value = trim(line.substr(equals + 1));
      if (key == "KillUserProcesses" && parse_boolean(value)) stated = parse_boolean(value);
      if (key == "#KillUserProcesses" && !built_in && &file == files.data()) built_in = parse_boolean(value);
      if (key == "KillOnlyUsers") assign(policy.only_users, value);
      if (key == "KillExcludeUsers")
        assign(policy.excluded_users ? *policy.excluded_users : policy.excluded_users.emplace(), value);
    }
  }
  policy.kill = stated.value_or(built_in.value_or(false));
  return policy;
}

std::vector<std::string> read_logind_files(const std::string& root) {
  std::vector<std::string> texts;
  std::map<std::string, std::string> drop_ins;
  for (const char* folder : config_folders) {
    const std::string main = root + folder + "/logind.conf";
    if (Result<std::string> text = read_file(main, max_file_bytes); text && texts.empty())
      texts.push_back(*std::move(text));
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(main + ".d", missing)) {
      if (entry.path().extension() == ".conf") drop_ins.emplace(entry.path().filename(), entry.path());
    }
  }
  texts.resize(1);
  for (const auto& [name, path] : drop_ins) {
    if (Result<std::string> text = read_file(path, max_file_bytes)) texts.push_back(*std::move(text));
  }
  return texts;
}

}  // namespace gpuherd::cli
