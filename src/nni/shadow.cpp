#include "nni/shadow.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "python/package.hpp"

namespace gpuherd::nni {
namespace {

constexpr std::string_view node = "/nni_node/node";

Status link(const std::string& target, const std::string& path) {
  if (::symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST)
    return os_failure("cannot create {}", path);
  return {};
}

}  // namespace

Result<std::string> make_shadow(const Home& home) {
  if (home.state.find(':') != std::string::npos) {
    return failure("PYTHONPATH cannot hold {}, which has a colon; set GPUHERD_HOME to another folder",
                   home.state);
  }
  std::error_code error;
  const std::string binary = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return system_failure("cannot find gpuherd's own file", error.value());
  const std::string package = GPUHERD_TRY(python::unpack(home.state));
  // Copies of gpuherd in several environments may share the state.
  const std::string shadow = strfmt("{}-nni-{:016x}", package, static_cast<std::uint64_t>(digest_of(binary)));
  GPUHERD_TRY(make_folders(shadow + "/nni_node"));
  GPUHERD_TRY(link(package + "/_shims/nni_node.py", shadow + "/nni_node/__init__.py"));
  GPUHERD_TRY(link(binary, strfmt("{}{}", shadow, node)));
  return shadow;
}

std::optional<std::string_view> shadow_of(std::string_view program) {
  if (!program.ends_with(node)) return std::nullopt;
  return program.substr(0, program.size() - node.size());
}

void enter_shadow(const std::string& shadow) {
  const std::optional<std::string> rest = environment_variable("PYTHONPATH");
  ::setenv("PYTHONPATH", (rest ? shadow + ':' + *rest : shadow).c_str(), 1);
}

void leave_shadow(std::string_view shadow) {
  const std::string path = environment_variable("PYTHONPATH").value_or("");
  std::vector<std::string> rest;
  for (const std::string_view folder : split(path, ':')) {
    if (folder != shadow) rest.emplace_back(folder);
  }
  if (path.empty() || rest.empty()) {
    ::unsetenv("PYTHONPATH");
  } else {
    ::setenv("PYTHONPATH", join(rest, ":").c_str(), 1);
  }
}

}  // namespace gpuherd::nni
