#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "base/loop.hpp"

namespace gpuherd::daemon {

/// Calls back when the database is deleted, or moved away by itself or with a folder above it. A daemon that
/// went on would store requests where no other finds them, and share the spool with the next one.
/// Where the kernel has no watch to spare, it notices nothing.
class DatabaseWatch {
 public:
  DatabaseWatch(Loop& loop, std::string path, Loop::Callback on_gone);

  [[nodiscard]] bool gone() const;

 private:
  std::string path_;
  struct stat opened_{};
  std::optional<FdWatch> changes_;
};

}  // namespace gpuherd::daemon
