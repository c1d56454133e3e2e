#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace gpuherd::container {

/// The container of an attempt, as far as the daemon knows it. Its keeper finds out the rest.
struct Spec {
  std::string image;
  std::vector<std::string> mounts;     ///< Of `--mount`.
  std::vector<std::string> arguments;  ///< Of `--engine-arg`.
  std::optional<Bytes> shm_size;

  std::string engine;  ///< As the setting `container_engine` names it.
  /// Folders of gpuherd's own that the job may need, by the paths that they have on the host.
  std::vector<std::string> folders;
  /// For a trial: the folder that holds the Python package, and what goes first on PYTHONPATH.
  std::string python_folder;
  std::string python_path;
};

}  // namespace gpuherd::container
