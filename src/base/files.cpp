#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace gpuherd {

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return os_failure("cannot open {}", path);
  return file;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file = GPUHERD_TRY(open_file(path, O_RDONLY));
  Result<std::string> content = read_all(file.get(), limit);
  if (!content) return system_failure("cannot read " + path, content.error().system_code);
  return content;
}

Status write_file(const std::string& path, std::string_view content) {
  const Fd file = GPUHERD_TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
  const Status written = write_all(file.get(), content);
  if (!written) return system_failure("cannot write " + path, written.error().system_code);
  return {};
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

Status make_folders(const std::string& path) {
  const auto make = [&] { return ::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (make()) return {};
  const std::size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash > 0) {
    GPUHERD_TRY(make_folders(path.substr(0, slash)));
    if (make()) return {};
  }
  return os_failure("cannot create {}", path);
}

}  // namespace gpuherd
