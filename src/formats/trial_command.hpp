#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/sweep_spec.hpp"

namespace gpuherd::formats {

struct TrialFacts {
  std::string params;  ///< The text of a JSON object.
  std::int64_t id = 0;
  std::string dir;  ///< The trial's own folder. `${args_json_file}` names `params.json` in it.
};

/// The arguments that run one trial of `spec`, with a native sweep's macros expanded. `${args}` and its
/// kin must be whole arguments; `${params.NAME}`, `${trial.dir}` and `${trial.id}` may stand inside one.
/// Any other `${…}` is left alone, as is one in a value. Values are spelled as Python prints them.
/// For a parameter that the trial lacks, `--x=${params.x}` and `--x ${params.x}` are left out, and inside any
/// other argument the macro is empty.
std::vector<std::string> expand_command(const core::SweepSpec& spec, const TrialFacts& trial);

/// The sweep's `metric.file` for one trial, with its id and parameters, whose values are no wildcards.
/// `${trial.dir}` stays for the executor.
std::string expand_metric_file(const core::SweepSpec& spec, const TrialFacts& trial);

}  // namespace gpuherd::formats
