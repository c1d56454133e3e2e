#pragma once

#include <string>

#include "simulation/stage.hpp"

namespace gpuherd::simulation {

/// The simulated machine's files, which are real and temporary, and whether its daemon is alive.
///
/// A daemon can die in the middle of a function, but its code runs on to the end of the event. None of that
/// may have an effect. So the simulated parts ignore a dead daemon, and its paths lead through a link that is
/// cut at its death.
class Host : public Sole<Host> {
 public:
  Host();
  ~Host() { remove_files(); }
  void remove_files() const;

  [[nodiscard]] std::string folder() const { return root_ + "/host"; }
  [[nodiscard]] std::string state() const { return folder() + "/state"; }
  /// Where the daemon finds `folder`.
  [[nodiscard]] std::string link() const { return root_ + "/link"; }

  void admit_daemon();
  void kill_daemon(std::string_view when);
  [[nodiscard]] bool daemon_lives() const { return daemon_lives_; }

  /// To be asked at each step that the daemon takes. It dies there once in `rarity` times its hardiness.
  bool daemon_survives(std::string_view when, int rarity);
  /// With none, it does not die by chance.
  void set_hardiness(std::optional<int> hardiness) { hardiness_ = hardiness; }

 private:
  std::string root_;
  bool daemon_lives_ = false;
  std::optional<int> hardiness_;
};

}  // namespace gpuherd::simulation
