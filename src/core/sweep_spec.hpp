#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/metric_spec.hpp"
#include "core/request.hpp"
#include "search/config.hpp"

namespace gpuherd::core {

constexpr int max_trials = 1'000'000'000;
constexpr int max_concurrency = 10'000;

/// All that a sweep file says. It is stored with the sweep, so later edits to the file change nothing.
struct SweepSpec {
  /// The kind of file, whose conventions the trials follow. An NNI trial's command has no macros,
  /// its result comes from the `nni` package, and its time limit is an early stop, not a failure.
  enum class Dialect { native, nni };

  Dialect dialect = Dialect::native;
  std::string name;
  std::vector<std::string> command;  ///< With its macros still in it.
  MetricSpec metric;
  search::Config search;
  Request request{.needs = {.vram = {.kind = Vram::Kind::automatic}}};  ///< For each trial.

  std::optional<int> trials;             ///< The budget. Failed trials count.
  std::optional<int> concurrency;        ///< An upper bound. Unstated: as many as fit.
  std::optional<int> trials_per_gpu;     ///< An upper bound.
  std::optional<Duration> max_duration;  ///< After it, no more trials start.
};

}  // namespace gpuherd::core
