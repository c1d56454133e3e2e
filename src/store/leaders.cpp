#include "store/leaders.hpp"

#include "core/sweep_spec.hpp"

namespace gpuherd::store {

using namespace core;

const std::optional<Contender>& Leaders::best_of(const Sweep& sweep, const Load& load_trials) {
  Known& known = sweeps_[sweep.id];
  if (known.is_stale) {
    if (!known.board) {
      const std::vector<Job> trials = load_trials();
      known.board.emplace(sweep.spec->search.repeats);
      for (const Job& trial : trials) known.board->note(trial);
    }
    known.best = known.board->best();
    known.is_stale = false;
  }
  if (has_ended(sweep.state)) known.board.reset();
  return known.best;
}

void Leaders::note(const Job& job) {
  const auto found = job.sweep() ? sweeps_.find(*job.sweep()) : sweeps_.end();
  if (found == sweeps_.end()) return;
  Known& known = found->second;
  known.is_stale = true;
  if (known.board) known.board->note(job);
}

}  // namespace gpuherd::store
