#include "keeper/fence.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/files.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"

namespace gpuherd::keeper {
namespace {

namespace fs = std::filesystem;

/// Where the machine's own folder stays mounted, inside its replacement.
constexpr std::string_view outer_name = ".outer";
constexpr std::size_t max_reply_bytes = 16384;

Status mount_at(const std::string& target, const std::string& source, unsigned long flags,
                const char* type = nullptr, const char* options = nullptr) {
  if (::mount(source.c_str(), target.c_str(), type, flags, options) == 0) return {};
  return os_failure("cannot mount on {}", target);
}

/// Returns the names in /proc of the namespaces that it made.
Result<std::vector<std::string>> leave_namespaces() {
  // Root needs no user namespace, and in one would lose its access to other accounts' files.
  if (::unshare(CLONE_NEWNS) == 0) return std::vector<std::string>{"mnt"};
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return os_failure("cannot make a user namespace");
  GPUHERD_TRY(write_file("/proc/self/setgroups", "deny"));
  GPUHERD_TRY(write_file("/proc/self/uid_map", strfmt("{0} {0} 1", user)));
  GPUHERD_TRY(write_file("/proc/self/gid_map", strfmt("{0} {0} 1", group)));
  return std::vector<std::string>{"user", "mnt"};
}

/// Makes `original` appear at `copy`. Only root can create a device node, but anyone can bind one.
Status carry_over(const fs::directory_entry& original, const fs::path& copy) {
  std::error_code error;
  if (original.is_symlink(error)) {
    fs::copy_symlink(original, copy, error);
  } else if (copy.filename() == "ptmx") {
    // The kernel looks for `pts` beside this node, and finds nothing beside one that is bound alone.
    fs::create_symlink(original, copy, error);
  } else {
    GPUHERD_TRY(original.is_directory(error) ? make_folders(copy) : write_file(copy, ""));
    return mount_at(copy, original.path(), MS_BIND | MS_REC);
  }
  if (error) return system_failure("cannot create " + copy.native(), error.value());
  return {};
}

/// Covers `folder` with one that has all the same entries but the fenced ones. They are missing, not
/// merely closed, since that is what the driver meets in any container.
Status replace_folder(const fs::path& folder, std::span<const unsigned> kept_minors) {
  // Mounts made outside still arrive, as an automounter needs, and none made here gets out.
  GPUHERD_TRY(mount_at("/", "", MS_SLAVE | MS_REC));
  const Fd covered = GPUHERD_TRY(open_file(folder, O_PATH | O_DIRECTORY));
  GPUHERD_TRY(mount_at(folder, "tmpfs", MS_NOSUID | MS_NODEV, "tmpfs", "mode=755"));

  // While the cover is unbindable, it is left out of the copy of what lies under it.
  const fs::path outer = folder / outer_name;
  GPUHERD_TRY(make_folders(outer));
  GPUHERD_TRY(mount_at(folder, "", MS_UNBINDABLE));
  GPUHERD_TRY(mount_at(outer, strfmt("/proc/self/fd/{}", covered.get()), MS_BIND | MS_REC));
  GPUHERD_TRY(mount_at(folder, "", MS_PRIVATE));

  std::vector<fs::path> fenced;
  std::error_code error;
  for (fs::directory_iterator entry(outer, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_fenced_off(name, kept_minors)) {
      fenced.push_back(entry->path());
    } else if (name != outer_name) {
      const Status carried = carry_over(*entry, folder / name);
      if (!carried && carried.error().system_code != ENOENT) return carried;  // Devices come and go.
    }
  }
  if (error) return system_failure("cannot list " + folder.native(), error.value());
  for (const fs::path& node : fenced) GPUHERD_TRY(mount_at(node, "/dev/null", MS_BIND));
  // Run by root, the driver's libraries would create the missing nodes again.
  return mount_at(folder, "", MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV);
}

/// The child's work. A namespace lasts for as long as someone has a descriptor of it.
Status build_and_send(const Fd& parent, const std::string& folder, std::span<const unsigned> kept_minors) {
  const std::vector<std::string> names = GPUHERD_TRY(leave_namespaces());
  GPUHERD_TRY(replace_folder(folder, kept_minors));
  std::vector<int> namespaces;
  for (const std::string& name : names)
    namespaces.push_back(GPUHERD_TRY(open_file("/proc/self/ns/" + name, O_RDONLY)).release());
  return send_message(parent.get(), "built", namespaces);
}

}  // namespace

bool is_fenced_off(std::string_view name, std::span<const unsigned> kept_minors) {
  constexpr std::string_view prefix = "nvidia";
  if (!name.starts_with(prefix)) return false;
  const std::optional<std::int64_t> minor = parse_integer(name.substr(prefix.size()));
  return minor && *minor >= 0 && std::ranges::count(kept_minors, *minor) == 0;
}

Result<Fence> Fence::build(const std::string& node_folder, std::span<const unsigned> kept_minors) {
  auto [ours, theirs] = GPUHERD_TRY(socket_pair(SOCK_SEQPACKET));
  const pid_t child = ::fork();
  if (child < 0) return os_failure("cannot fork");
  if (child == 0) {
    const Status sent = build_and_send(theirs, node_folder, kept_minors);
    if (!sent) (void)send_message(theirs.get(), sent.error().message);
    ::_exit(0);
  }
  theirs.reset();
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  Message reply = GPUHERD_TRY(receive_message(ours.get(), max_reply_bytes));
  if (!reply.fds.empty()) return Fence(std::move(reply.fds));
  return failure("{}", reply.data.empty() ? "the process that makes the namespaces was killed" : reply.data);
}

bool Fence::enter() const {
  return std::ranges::all_of(namespaces_, [](const Fd& space) { return ::setns(space.get(), 0) == 0; });
}

}  // namespace gpuherd::keeper
