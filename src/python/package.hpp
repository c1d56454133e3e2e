#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"

// The Python package of python/gpuherd travels in the binary, since trials and tuners need parts of it
// whether or not it is installed.

namespace gpuherd::python {

struct File {
  std::string_view path;  ///< Within the package.
  std::string_view text;
};

std::span<const File> embedded_files();

/// The package's folder, which is called `gpuherd`, under the state folder. It is written there if it is
/// missing. Each version has its own, since a trial may outlive an upgrade. Any process may call this.
Result<std::string> unpack(const std::string& state_folder);

}  // namespace gpuherd::python
