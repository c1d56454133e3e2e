#include "exec/router.hpp"

#include "base/overloaded.hpp"

namespace gpuherd::exec {

Status Router::adopt(std::vector<core::Job>& unfinished) {
  for (const core::Job& job : unfinished) {
    if (job.hand_over) handed_over_.insert(job.id);
  }
  GPUHERD_TRY(local_->adopt(unfinished));
  return cluster_->adopt(unfinished);
}

void Router::carry_out(const core::Effect& effect) {
  using namespace core::effect;
  const bool is_for_cluster = match(
      effect,  //
      [&](const Submit& it) { return handed_over_.insert(it.job.id), true; },
      [&](const Release& it) { return handed_over_.erase(it.job), true; },
      // `Start` waits for no sync, so it can overtake the release of the job's last hand-over.
      [&](const Start& it) { return handed_over_.erase(it.job.id), false; },
      [](const Withdraw&) { return true; }, [](const SaveJob&) { return true; },
      [&](const Stop& it) { return handed_over_.contains(it.job); },
      [&](const Retire& it) { return handed_over_.contains(it.job); }, [](const auto&) { return false; });
  (is_for_cluster ? cluster_ : local_)->carry_out(effect);
}

}  // namespace gpuherd::exec
