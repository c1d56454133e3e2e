#include "simulation/host.hpp"

#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"

namespace gpuherd::simulation {

namespace fs = std::filesystem;

Host::Host() : root_(fs::path(is_folder("/dev/shm") ? "/dev/shm" : "/tmp") / "gpuherd-simulation.XXXXXX") {
  GPUHERD_CHECK(::mkdtemp(root_.data()) != nullptr);
  fs::create_directories(state());
}

void Host::remove_files() const { fs::remove_all(root_); }

void Host::admit_daemon() {
  fs::remove(link());
  fs::create_directory_symlink(folder(), link());
  daemon_lives_ = true;
}

void Host::kill_daemon(std::string_view when) {
  if (!std::exchange(daemon_lives_, false)) return;
  note("the daemon is killed {}", when);
  count(strfmt("crashes {}", when));
  // A plain file, since the daemon would make a missing folder anew.
  fs::remove(link());
  GPUHERD_CHECK(write_file(link(), "").ok());
}

bool Host::daemon_survives(std::string_view when, int rarity) {
  if (daemon_lives_ && hardiness_ && dice().one_in(rarity * *hardiness_)) kill_daemon(when);
  return daemon_lives_;
}

}  // namespace gpuherd::simulation
