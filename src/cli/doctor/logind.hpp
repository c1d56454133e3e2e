#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuherd::cli {

/// What systemd-logind is set to do with an account's processes when it logs out.
struct LogoutPolicy {
  bool kill = false;
  std::vector<std::string> only_users;
  std::optional<std::vector<std::string>> excluded_users;  ///< Unset, it is root alone.

  [[nodiscard]] bool kills(std::string_view user) const;
};

/// From the text of logind.conf and then of each drop-in, in the order that they apply.
LogoutPolicy parse_logout_policy(std::span<const std::string> files);

/// The texts for `parse_logout_policy`, from the system whose root folder is `root`.
std::vector<std::string> read_logind_files(const std::string& root = "");

}  // namespace gpuherd::cli
