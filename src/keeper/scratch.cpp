#include "keeper/scratch.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace gpuherd::keeper {

void remove_scratch(const std::string& folder) {
  // It lies where every account can write, so what has its name need not be the job's.
  struct stat status{};
  if (::lstat(folder.c_str(), &status) != 0 || status.st_uid != ::geteuid()) return;
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

}  // namespace gpuherd::keeper
