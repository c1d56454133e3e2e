#pragma once

#include "gpu/snapshot.hpp"
#include "simulation/stage.hpp"

namespace gpuherd::simulation {

/// The cards and their driver. cards.cpp also stands in for gpu/sampler.cpp.
class Cards : public Sole<Cards> {
 public:
  /// Two to four of them, as the seed has it.
  Cards();

  /// Each lists all its processes, whatever the driver does.
  std::vector<gpu::Device> devices;
  bool lists_processes = true;
  bool driver_failed = false;
  Instant hung_until;
  /// `devices` at the time of the last reading that the daemon got. Empty if that failed.
  std::vector<gpu::Device> last_read;

  /// Sets what `process` holds of a card, unless the card would refuse that.
  bool hold(int card, const gpu::Process& process);
  void release(int pid);
  void set_load(int pid, int utilization);
  /// How many other processes are at work on a card.
  [[nodiscard]] int rivals_of(int pid, int card) const;
  int new_pid() { return ++last_pid_; }

  [[nodiscard]] gpu::Snapshot snapshot() const;

 private:
  int last_pid_ = 1000;
};

/// What processes with no mark hold: those of no gpuherd job, ours or a colleague's.
Bytes foreign_use(const gpu::Device& card);

}  // namespace gpuherd::simulation
