#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "base/loop.hpp"
#include "slurm/replies.hpp"

namespace gpuherd::exec {

/// Slurm's commands give up on the controller by themselves. This is for one that hangs.
constexpr Duration slurm_patience = 3min;

/// Runs one of Slurm's commands at a time, while its loop goes on.
class SlurmCall {
 public:
  struct Command {
    slurm::Words words;  ///< The first is looked up on the environment's PATH.
    slurm::Words environment;
    std::string input;
    /// If set, its output goes to this file, and it outlives the daemon to finish writing there.
    Fd output;
  };
  using Done = std::function<void(const slurm::Reply&)>;

  explicit SlurmCall(Loop& loop) : loop_(loop), timer_(loop) {}
  ~SlurmCall();

  /// `done` is called later, once. A command that is not there ends with the code 127, as in a shell.
  void start(Command command, Done done);

 private:
  Status spawn(Command command);
  void finish();
  void kill() const;

  Loop& loop_;
  Timer timer_;
  pid_t child_ = 0;
  bool outlives_us_ = false;
  Fd output_;
  Fd errors_;
  std::optional<FdWatch> exit_;
  Done done_;
};

}  // namespace gpuherd::exec
