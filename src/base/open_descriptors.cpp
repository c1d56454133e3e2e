#include "base/open_descriptors.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

namespace gpuherd {

std::vector<int> open_descriptors(int first) {
  std::vector<int> found;
  if (DIR* listing = ::opendir("/proc/self/fd")) {
    while (const dirent* entry = ::readdir(listing)) {
      const auto fd = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
      if (entry->d_name[0] != '.' && fd >= first) found.push_back(fd);
    }
    ::closedir(listing);
    return found;
  }
  // The listing itself needs a descriptor, and there may be none to spare.
  for (int fd = first, limit = ::getdtablesize(); fd < limit; ++fd) {
    if (::fcntl(fd, F_GETFD) >= 0) found.push_back(fd);
  }
  return found;
}

}  // namespace gpuherd
