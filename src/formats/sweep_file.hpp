#pragma once

#include <optional>
#include <span>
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
  std::vector<std::string> own_options;  ///< The keys of the job options that it states.
};

/// What the command line gives in place of the file's own, which may then be missing.
struct Overrides {
  /// A shell line for an NNI file. For a native file it is split into words as a shell would, and
  /// may hold macros.
  std::optional<std::string> command;

  // These are for a native sweep alone, and hold what was typed after each flag.
  std::vector<std::string> parameters;  ///< `lr=log:1e-5..1e-2`, `bs=32,64`.
  std::vector<std::string> metrics;     ///< `acc:max`.
  std::optional<std::string> metric_file;
  std::vector<std::string> constraints;
  std::optional<std::string> method;
  std::optional<std::string> early_terminate;

  /// Whether an NNI config's built-in names mean NNI's own classes, and not the native methods. If this does
  /// not say, the variable GPUHERD_NNI_ALGORITHMS does.
  std::optional<bool> nni_algorithms;
};

/// Reads an NNI config (v2 or legacy) or a native file, and tells which it is from its keys.
/// An error is bad input, and lists every fault on a line of its own: `FILE:LINE: key: cause; mend`.
Result<SweepFile> load_sweep_file(const std::string& path, const Overrides& overrides = {});

/// A native sweep with no file, whose faults name the flags. `${args}` is added to a `command` that
/// passes no parameter.
Result<SweepFile> sweep_from_flags(const Overrides& flags, std::span<const std::string> command);

}  // namespace gpuherd::formats
