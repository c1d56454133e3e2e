#pragma once

#include <memory>
#include <string>

#include "base/loop.hpp"
#include "exec/executor.hpp"
#include "exec/mailbox.hpp"

namespace gpuherd::exec {

/// Runs jobs in Slurm's allocations. A shared file system can be slow, so all the work is a `Desk`'s, on a
/// thread that starts with the first hand-over.
class SlurmExecutor final : public Executor {
 public:
  /// `terms` has what comes from the settings. `sink` is called on `loop`.
  SlurmExecutor(Loop& loop, std::string state_folder, const Terms& terms, Sink sink);
  /// Slurm's jobs go on.
  ~SlurmExecutor() override;

  Status adopt(std::vector<core::Job>& unfinished) override;
  void carry_out(const core::Effect& effect) override;
  [[nodiscard]] std::optional<core::JobId> job_wearing(Mark) const override { return std::nullopt; }

 private:
  struct Office;
  void open_office(std::vector<core::Job> adopted);

  Loop& loop_;
  std::string state_folder_;
  std::string binary_;
  Terms terms_;
  Sink sink_;
  std::unique_ptr<Office> office_;
};

}  // namespace gpuherd::exec
