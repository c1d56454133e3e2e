#pragma once

#include <string>

#include "base/result.hpp"

namespace gpuherd {

/// Where one account keeps its settings and, for this host, its state. All paths are absolute.
struct Home {
  std::string settings_file;
  std::string state;  ///< A private folder, apart for each host, so that hosts can share a home.

  [[nodiscard]] std::string socket() const { return state + "/socket"; }
  [[nodiscard]] std::string database() const { return state + "/store.db"; }
  [[nodiscard]] std::string daemon_log() const { return state + "/daemon.log"; }
  /// Holds a socket for each `gpuherd run` in progress.
  [[nodiscard]] std::string clients() const { return state + "/clients"; }
};

/// From GPUHERD_HOME, else the XDG variables, else the account's home folder. Creates nothing.
Result<Home> find_home();

}  // namespace gpuherd
