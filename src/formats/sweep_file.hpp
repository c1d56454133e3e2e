#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "core/sweep_spec.hpp"

namespace gpuherd::formats {

struct SweepFile {
  core::SweepSpec spec;
  bool seed_stated = false;  ///< If not, the caller draws one.
  std::string folder;        ///< Where trials run: absolute, or empty for the caller's folder.
  std::vector<std::string> warnings;
};

/// What the command line gives in place of the file's own, which may then be missing.
struct Overrides {
  /// A shell line for an NNI file. For a native file it is split into words as a shell would, and
  /// may hold macros.
  std::optional<std::string> command;
};

/// Reads an NNI config (v2 or legacy) or a native file, and tells which it is from its keys.
/// An error is bad input, and lists every fault on a line of its own: `FILE:LINE: key: cause; mend`.
Result<SweepFile> load_sweep_file(const std::string& path, const Overrides& overrides = {});

}  // namespace gpuherd::formats
