#include "formats/nni_config.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "formats/nni_assessor.hpp"
#include "formats/nni_path.hpp"
#include "formats/nni_space.hpp"
#include "formats/nni_tuner.hpp"
#include "formats/sweep_parts.hpp"

namespace gpuherd::formats {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const Field& field) { return fs::path(field.place().source).parent_path(); }

std::optional<fs::path> read_path(const Field& field) { return read_nni_path(field, folder_of(field)); }

std::string read_code_folder(const Field& root, const std::optional<Field>& stated) {
  const std::optional<fs::path> path = stated ? read_path(*stated) : folder_of(root) / ".";
  if (!path) return {};
  std::error_code error;
  const fs::path folder = fs::canonical(*path, error);
  if (error || !fs::is_directory(folder, error)) {
    stated.value_or(root).fault("there is no folder {}; give its path from this file's folder",
                                path->string());
  }
  return folder;
}

search::Space read_space(const Field& field, search::Method method) {
  return method == search::Method::batch ? read_nni_batch_space(field) : read_nni_space(field);
}

search::Space read_space_file(const Field& field, search::Method method) {
  const std::optional<fs::path> path = read_path(field);
  if (!path) return {};
  const Result<std::string> text = read_document_text(*path);
  if (!text) {
    field.fault("{}; give the search space's path from this file's folder", text.error().message);
    return {};
  }
  const std::optional<Node> document = parse_document(*text, *path, field.report());
  if (!document) return {};
  const Field root(*document, {*path, document->line}, field.report());
  if (!root.is_null()) return read_space(root, method);
  root.fault("the file is empty; write the search space in it");
  return {};
}

/// In NNI a bare integer is seconds.
std::optional<Duration> read_duration(const Field& field) {
  if (!field.is_integer()) return read_time_limit(field);
  const auto seconds = field.integer(1, std::chrono::floor<std::chrono::seconds>(max_duration).count());
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(*seconds);
}

void read_trial_options(const NniFields& fields, SweepFile& file) {
  const std::optional<int> gpus = fields.gpus ? fields.gpus->count(0) : std::nullopt;
  if (gpus) set_trial_option(*fields.gpus, "gpus", std::to_string(*gpus), file);
  if (const auto indices =
          fields.gpu_indices && gpus != 0 ? option_text(*fields.gpu_indices) : std::nullopt) {
    set_trial_option(*fields.gpu_indices, "gpu_ids", *indices, file);
  }
  if (fields.use_active_gpu && fields.use_active_gpu->flag() == true) {
    set_trial_option(*fields.use_active_gpu, "use_busy_gpus", "true", file);
  }
  if (const auto limit =
          fields.max_trial_duration ? read_duration(*fields.max_trial_duration) : std::nullopt) {
    set_trial_option(*fields.max_trial_duration, "time", duration_text(*limit), file);
  }
}

void read_search(const NniFields& fields, SweepFile& file) {
  const bool plain_space = !fields.tuner || read_nni_tuner(*fields.tuner, file);
  if (fields.assessor) read_nni_assessor(*fields.assessor, file);
  if (!plain_space) return;
  search::Config& search = file.spec.search;
  if (fields.space_file) {
    if (fields.space) fields.space->warn("searchSpaceFile is used instead; remove one of the two");
    search.space = read_space_file(*fields.space_file, search.method);
  } else if (fields.space) {
    search.space = read_space(*fields.space, search.method);
  }
}

}  // namespace

SweepFile read_nni_config(const Field& root, const NniFields& fields, const std::optional<Field>& command) {
  SweepFile file{.folder = read_code_folder(root, fields.code_folder)};
  core::SweepSpec& spec = file.spec;
  spec.dialect = core::Dialect::nni;
  spec.metric.name = "default";
  if (fields.name) spec.name = fields.name->text().value_or("");
  if (const auto& line = command ? command : fields.command)
    spec.command = {"bash", "-c", line->text().value_or("")};
  if (fields.concurrency) spec.concurrency = fields.concurrency->count(1, core::max_concurrency);
  if (fields.max_trials) spec.trials = fields.max_trials->count(1, core::max_trials);
  if (fields.max_duration) spec.max_duration = read_duration(*fields.max_duration);
  if (fields.trials_per_gpu) spec.trials_per_gpu = fields.trials_per_gpu->count(1, core::max_concurrency);
  read_trial_options(fields, file);
  read_search(fields, file);
  return file;
}

}  // namespace gpuherd::formats
