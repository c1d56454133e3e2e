#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

#include "base/check.hpp"

namespace gpuherd {

/// An empty folder that lasts as long as this does.
class ScratchFolder {
 public:
  ScratchFolder() { GPUHERD_CHECK(::mkdtemp(path_.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::canonical(std::filesystem::temp_directory_path()) / "gpuherd-XXXXXX";
};

}  // namespace gpuherd
