#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"

// The two files that nnictl reads by itself.

namespace gpuherd::nni {

/// `~/nni-experiments/.experiment`: an object with an entry for each experiment, by its id.
Result<Json> read_manifest();

/// Changes members of an entry, unless it has passed to another manager than this process.
Status amend_manifest(const std::string& id, const Json& changes);

/// What `db/nni.sqlite` in an experiment's folder holds.
struct Record {
  Json config;  ///< As the launcher sent it, with any updates.
  std::int64_t revision = 0;
  std::string sweep;
  /// Tells the sweep from one with the same id on another machine, or in another home.
  std::string submitted_at;
  std::int64_t stopped_seconds = 0;  ///< The time between its ends and their resumptions.
};

bool has_record(const std::string& folder);
/// Fails for an experiment that NNI's own manager ran.
Result<Record> read_record(const std::string& folder);
Status write_record(const std::string& folder, const std::string& id, const Record& record);

}  // namespace gpuherd::nni
