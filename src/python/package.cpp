#include "python/package.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace gpuherd::python {
namespace {

namespace fs = std::filesystem;

std::string name_of_version() {
  std::string digests;
  for (const File& file : embedded_files()) digests += strfmt("{} {}\n", file.path, digest_of(file.text));
  return strfmt("{:016x}", static_cast<std::uint64_t>(digest_of(digests)));
}

Status write_package(const fs::path& folder) {
  for (const File& file : embedded_files()) {
    GPUHERD_TRY(make_folders((folder / file.path).parent_path()));
    GPUHERD_TRY(write_file(folder / file.path, file.text));
  }
  return {};
}

}  // namespace

Result<std::string> unpack(const std::string& state_folder) {
  static const std::string version = name_of_version();
  const std::string root = strfmt("{}/python/{}", state_folder, version);
  const std::string package = root + "/gpuherd";
  if (::access(root.c_str(), F_OK) == 0) return package;

  // It appears whole or not at all. If another process is first, its copy is as good.
  const std::string draft = strfmt("{}.{:x}", root, random_bits());
  const Status written = write_package(draft + "/gpuherd");
  std::error_code error;
  if (written) fs::rename(draft, root, error);
  fs::remove_all(draft, error);
  GPUHERD_TRY(written);
  return package;
}

}  // namespace gpuherd::python
