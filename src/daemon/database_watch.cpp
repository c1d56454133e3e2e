#include "daemon/database_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <utility>

namespace gpuherd::daemon {

DatabaseWatch::DatabaseWatch(Loop& loop, std::string path, Loop::Callback on_gone) : path_(std::move(path)) {
  Fd notices(::inotify_init1(IN_CLOEXEC));
  if (::stat(path_.c_str(), &opened_) != 0 || !notices) return;
  // A file that is open is not yet deleted. It has only lost its link, which is a change of attributes.
  ::inotify_add_watch(notices.get(), path_.c_str(), IN_ATTRIB | IN_MOVE_SELF);
  for (auto folder = std::filesystem::path(path_).parent_path(); folder.has_relative_path();
       folder = folder.parent_path())
    ::inotify_add_watch(notices.get(), folder.c_str(), IN_MOVE_SELF);

  changes_.emplace(loop, std::move(notices), [this, on_gone = std::move(on_gone)] {
    std::array<char, 4096> unread;
    if (::read(changes_->fd(), unread.data(), unread.size()) > 0 && gone()) on_gone();
  });
}

bool DatabaseWatch::gone() const {
  struct stat there{};
  if (::stat(path_.c_str(), &there) != 0) return errno == ENOENT;
  return there.st_dev != opened_.st_dev || there.st_ino != opened_.st_ino;
}

}  // namespace gpuherd::daemon
