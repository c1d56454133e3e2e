#include "exec/containers.hpp"

#include "container/spec.hpp"
#include "exec/python_trial.hpp"
#include "keeper/environment.hpp"

namespace gpuherd::exec {

void contain(keeper::Order& order, const core::Job& job, const keeper::Spool& spool,
             const std::string& engine) {
  const core::Container& wanted = job.request.container;
  if (wanted.image.empty()) return;
  container::Spec spec{wanted.image, wanted.mounts, wanted.engine_args, wanted.shm_size, engine};

  spec.folders.emplace_back(keeper::value_in(order.environment, "GPUHERD_JOB_DIR"));
  if (job.trial) spec.folders.push_back(spool.sweep_folder(number(job.trial->sweep)));
  if (const std::optional<core::Snapshot>& snapshot = job.context->snapshot) {
    // The copy links to the checkout for its data.
    spec.folders.push_back(snapshot->tree);
    spec.folders.insert(spec.folders.end(), snapshot->origins.begin(), snapshot->origins.end());
  }
  if (const std::optional<PythonPaths> python = python_paths_in(order)) {
    spec.python_folder = python->root;
    spec.python_path = python->site;
  }
  order.fence = false;  // Other cards are not there to hide.
  order.container = std::make_shared<const container::Spec>(std::move(spec));
}

}  // namespace gpuherd::exec
