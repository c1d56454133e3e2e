#include "daemon/litter.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/json.hpp"
#include "code/freeze.hpp"

namespace gpuherd::daemon {
namespace {

using namespace core;
namespace fs = std::filesystem;

bool is_draft(std::string_view place) { return place.ends_with(code::draft_suffix); }

}  // namespace

Litter::Litter(keeper::Spool spool, const std::string& snapshots_folder, Time before)
    : spool_(std::move(spool)), folder_(snapshots_folder), before_(before) {
  std::error_code error;
  for (fs::directory_iterator at(folder_, error), end; !error && at != end; at.increment(error)) {
    struct stat facts{};
    // Its own age decides for one that a killed daemon made, and no job has.
    if (::lstat(at->path().c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) &&
        Time(std::chrono::seconds(facts.st_mtime)) < before)
      snapshots_[at->path()];
  }
}

/// Returns the snapshot if it is still litter.
Litter::Snapshot* Litter::note_use(const Context& context, std::optional<Time> ended_at) {
  if (!context.snapshot) return nullptr;
  // By its name, since the state folder can be spelled in more than one way.
  const auto found =
      snapshots_.find(fs::path(folder_) / fs::path(code::place_of(*context.snapshot)).filename());
  if (found == snapshots_.end()) return nullptr;
  if (ended_at && *ended_at < before_) return &found->second;
  snapshots_.erase(found);
  return nullptr;
}

void Litter::note(const Sweep& sweep) {
  const std::optional<Time> ended_at = has_ended(sweep.state) ? sweep.ended_at : std::nullopt;
  is_old_[sweep.id] = ended_at && *ended_at < before_;
  if (Snapshot* snapshot = note_use(*sweep.context, ended_at)) snapshot->sweep = sweep.id;
}

void Litter::note_ended(const Job& job) {
  if (Snapshot* snapshot = note_use(*job.context, job.ended_at); snapshot != nullptr && !job.sweep())
    snapshot->jobs.push_back(job.id);
  if (job.ended_at >= before_ || (job.sweep() && !is_old_[*job.sweep()])) return;
  for (int attempt = 1; attempt <= job.attempt(); ++attempt) {
    if (struct stat facts{}; ::lstat(spool_.log({number(job.id), attempt}).c_str(), &facts) == 0)
      logs_.push_back({job.id, attempt, job.sweep(), Bytes{facts.st_size}});
  }
}

void Litter::note_in_use(const Context& context) {
  note_use(context, std::nullopt);
  const fs::path snapshots = fs::path(folder_).filename();
  for (fs::path at = context.folder; at.has_relative_path(); at = at.parent_path()) {
    if (at.parent_path().filename() == snapshots) snapshots_.erase(folder_ / at.filename());
  }
}

void Litter::measure() {
  std::ranges::sort(logs_, {}, [](const Log& log) { return std::pair(log.job, log.attempt); });
  for (auto& [place, snapshot] : snapshots_) {
    std::ranges::sort(snapshot.jobs);
    const code::Contents found = code::survey(place);
    snapshot.contents = found;
    if (is_draft(place))
      snapshot.contents = {found.frozen + found.outputs, found.frozen_size + found.output_size};
  }
  std::erase_if(snapshots_, [](const auto& entry) {
    return entry.second.contents.frozen == 0 && entry.second.contents.outputs > 0;
  });
}

Status Litter::condemn() const {
  for (const auto& [place, snapshot] : snapshots_) GPUHERD_TRY(code::condemn(place));
  return {};
}

/// What cannot be removed does not keep the rest. The first such error is returned.
Status Litter::remove() const {
  Status outcome;
  for (const Log& log : logs_) {
    const std::string path = spool_.log({number(log.job), log.attempt});
    if (::unlink(path.c_str()) != 0 && errno != ENOENT && outcome)
      outcome = os_failure("cannot remove {}", path);
  }
  for (const auto& [place, snapshot] : snapshots_) {
    std::error_code error;
    if (is_draft(place)) fs::remove_all(place, error);
    const Status removed =
        error ? system_failure("cannot remove " + place, error.value()) : code::remove_frozen(place);
    if (outcome) outcome = removed;
  }
  return outcome;
}

Json Litter::view() const {
  Bytes total;
  Json logs = Json::array();
  for (const Log& log : logs_) {
    total += log.size;
    logs.push_back({{"job", number(log.job)}, {"attempt", log.attempt}, {"bytes", log.size}});
  }
  Json snapshots = Json::array();
  for (const auto& [place, snapshot] : snapshots_) {
    const code::Contents& contents = snapshot.contents;
    total += contents.frozen_size;
    Json ids = Json::array();
    if (snapshot.sweep) ids.push_back(to_string(*snapshot.sweep));
    for (const JobId job : snapshot.jobs) ids.push_back(number(job));
    Json some = Json::array();
    for (const std::string& path : contents.some_outputs) some.push_back(os_string_json(path));
    snapshots.push_back(
        {{"path", os_string_json(place)},
         {"ids", std::move(ids)},
         {"files", contents.frozen},
         {"bytes", contents.frozen_size},
         {"kept",
          {{"files", contents.outputs}, {"bytes", contents.output_size}, {"first", std::move(some)}}}});
  }
  return {{"before", time_text(before_)},
          {"bytes", total},
          {"logs", std::move(logs)},
          {"snapshots", std::move(snapshots)}};
}

}  // namespace gpuherd::daemon
