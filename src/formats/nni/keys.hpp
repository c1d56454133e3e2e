#pragma once

#include <optional>

#include "formats/field.hpp"

namespace gpuherd::formats {

/// The values of an NNI config that have an effect, wherever its version keeps them.
struct NniFields {
  std::optional<Field> name;
  std::optional<Field> space;
  std::optional<Field> space_file;
  std::optional<Field> command;
  std::optional<Field> code_folder;
  std::optional<Field> concurrency;
  std::optional<Field> max_trials;
  std::optional<Field> max_duration;
  std::optional<Field> max_trial_duration;
  std::optional<Field> gpus;
  std::optional<Field> gpu_indices;
  std::optional<Field> use_active_gpu;
  std::optional<Field> trials_per_gpu;
  std::optional<Field> tuner;
  std::optional<Field> assessor;
};

/// These find the fields, and report keys that are unknown, missing or not supported. The command may be
/// missing if `has_command` says that it was given in another way.
NniFields find_nni_fields(const Field& root, bool has_command);
NniFields find_legacy_nni_fields(const Field& root, bool has_command);

}  // namespace gpuherd::formats
