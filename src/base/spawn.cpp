#include "base/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>

#include <csignal>

#include "base/open_descriptors.hpp"

namespace gpuherd {

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> spawn_apart(const std::string& program, const std::vector<std::string>& arguments,
                          char* const* environment, std::initializer_list<int> streams) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  // The copies come first, since opening would close a stream that has one of those numbers.
  for (int target = 0; const int stream : streams) {
    if (stream != no_stream) ::posix_spawn_file_actions_adddup2(&files, stream, target);
    ++target;
  }
  const int spare = static_cast<int>(streams.size());
  for (int target = 0; const int stream : streams) {
    if (stream == no_stream) ::posix_spawn_file_actions_addopen(&files, target, "/dev/null", O_RDWR, 0);
    if (stream == target) {
      // Before glibc 2.29, a descriptor that is copied onto itself still closes on exec.
      ::posix_spawn_file_actions_adddup2(&files, target, spare);
      ::posix_spawn_file_actions_adddup2(&files, spare, target);
    }
    ++target;
  }
  // What another thread opens from now on closes on exec.
  ::posix_spawn_file_actions_addclose(&files, spare);
  for (const int fd : open_descriptors(spare + 1)) ::posix_spawn_file_actions_addclose(&files, fd);

  sigset_t all;
  sigset_t none;
  ::sigfillset(&all);
  ::sigemptyset(&none);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int code =
      ::posix_spawn(&pid, program.c_str(), &files, &attributes, c_strings(arguments).data(), environment);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (code != 0) return system_failure("cannot run " + program, code);
  return pid;
}

}  // namespace gpuherd
