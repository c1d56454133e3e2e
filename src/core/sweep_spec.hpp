#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/criteria.hpp"
#include "core/dialect.hpp"
#include "core/ids.hpp"
#include "core/request.hpp"
#include "search/config.hpp"
#include "search/stopping/stopping_rule.hpp"

namespace gpuherd::core {

constexpr int max_trials = 1'000'000'000;
constexpr int max_concurrency = 10'000;

/// A tuner in another process, which speaks the protocol of docs/tuners.md.
struct OutsideTuner {
  std::string name;
  bool proposes = true;  ///< Otherwise the native search does, and this one only stops trials.
  /// The interpreter with which the daemon runs NNI's tuner or assessor. Empty where a client is the tuner.
  std::string python;
  /// JSON that only the tuner reads. Its space may have shapes that no native search knows.
  std::string settings = "null";
  std::string space = "null";

  bool operator==(const OutsideTuner&) const = default;
};

/// All that a sweep file says. It is stored with the sweep, so later edits to the file change nothing.
struct SweepSpec {
  Dialect dialect = Dialect::native;
  std::string name;
  std::vector<std::string> command;  ///< With its macros still in it.
  /// How `${args}` and its kin spell a parameter, by its name, where that is not the usual way.
  std::map<std::string, std::string> flags;
  MetricSpec metric;
  Criteria criteria;
  search::Config search;
  std::optional<search::StoppingRule> stopping;  ///< It follows `criteria.followed`.
  std::optional<OutsideTuner> tuner;
  std::optional<SweepId> warm_start;  ///< The sweep whose results the search starts from.
  Request request{.needs = {.vram = {.kind = Vram::Kind::automatic}}};  ///< For each trial.

  std::optional<int> trials;             ///< The budget. Failed trials count.
  std::optional<int> concurrency;        ///< An upper bound. Unstated: as many as fit.
  std::optional<int> trials_per_gpu;     ///< An upper bound.
  std::optional<Duration> max_duration;  ///< After it, no more trials start.
  std::optional<double> target;          ///< A result as good as this ends the sweep.
  std::vector<std::string> warnings;     ///< What the sweep goes on saying of its file, in whole sentences.

  [[nodiscard]] bool searches_natively() const { return !tuner || !tuner->proposes; }
};

/// `spec` with the search space of `edited`, which is all that a sweep can change as it runs.
Result<SweepSpec> with_space_of(SweepSpec spec, const SweepSpec& edited);

/// What else `edited` says otherwise than `spec`, by the names that a user would give.
std::vector<std::string> other_differences(const SweepSpec& spec, const SweepSpec& edited);

/// Whether results of `earlier` mean the same in `spec`, so that it can start from them.
Status check_warm_start(const SweepSpec& spec, const SweepSpec& earlier);

}  // namespace gpuherd::core
