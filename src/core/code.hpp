#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

// Which code a job runs.

namespace gpuherd::core {

/// The state of a git checkout.
struct CodeVersion {
  std::string commit;  ///< Empty before the first.
  bool dirty = false;
  /// A digest of the uncommitted changes to code. Empty if there are none, or only outputs have changed.
  std::string changes;

  bool operator==(const CodeVersion&) const = default;
};

/// Equal exactly when the code is: `1a2b3c4d5e6f`, or `1a2b3c4d5e6f+90817263` with changes.
std::string to_string(const CodeVersion& version);

/// A frozen copy of a checkout.
struct Snapshot {
  std::string tree;    ///< The copy of the checkout's top folder.
  std::string folder;  ///< Where its jobs run: the copy of the folder that they were submitted in.
  std::optional<CodeVersion> version;
  /// How the caller can have spelled the checkout's top folder.
  std::vector<std::string> origins;
  /// The frozen code that commands name by absolute paths, relative to the top. A folder ends in a slash.
  std::set<std::string> named;

  bool operator==(const Snapshot&) const = default;
};

}  // namespace gpuherd::core
