#pragma once

#include <memory>
#include <set>

#include "exec/executor.hpp"

namespace gpuherd::exec {

/// Both executors as one. A job is the cluster's for as long as it has a hand-over.
class Router final : public Executor {
 public:
  Router(std::unique_ptr<Executor> local, std::unique_ptr<Executor> cluster)
      : local_(std::move(local)), cluster_(std::move(cluster)) {}

  Status adopt(std::vector<core::Job>& unfinished) override;
  void carry_out(const core::Effect& effect) override;
  [[nodiscard]] std::optional<core::JobId> job_wearing(Mark mark) const override {
    return local_->job_wearing(mark);
  }

 private:
  std::unique_ptr<Executor> local_;
  std::unique_ptr<Executor> cluster_;
  std::set<core::JobId> handed_over_;
};

}  // namespace gpuherd::exec
