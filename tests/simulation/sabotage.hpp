#pragma once

#include "base/names.hpp"

namespace gpuherd::simulation {

/// A way in which the simulated world can break a promise behind the daemon's back, to show that its check
/// can fail. CMakeLists.txt says which promise each must be caught by.
enum class Sabotage {
  none,
  false_sync,    ///< The disk acknowledges a sync that it has not made.
  double_order,  ///< The spawner carries out an order twice.
  lost_locks,    ///< The keepers' locks end with the daemon.
  early_clean,   ///< A keeper writes `clean` while processes are left.
  hidden_use,    ///< The driver's readings leave out foreign processes.
  no_cards,      ///< An order reaches its keeper with an empty CUDA_VISIBLE_DEVICES.
  no_reason,     ///< A reply loses the reason for a wait.
  no_verdict,    ///< A reply loses a verdict.
  told_secret,   ///< A keeper quotes the job's environment in a note.
};

constexpr Names<Sabotage, 10> sabotage_names{{"none", "false-sync", "double-order", "lost-locks",
                                              "early-clean", "hidden-use", "no-cards", "no-reason",
                                              "no-verdict", "told-secret"}};

}  // namespace gpuherd::simulation
