#pragma once

#include <string>

#include "base/json_fwd.hpp"
#include "base/result.hpp"
#include "cli/sheet.hpp"
#include "code/manifest.hpp"

// What commands say of a job's code, its snapshot, and what has been cleaned.

namespace gpuherd::cli {

/// For a job or an attempt. Empty if its code is unknown.
std::string code_text(const Json& run);

/// "2 files (1 GiB): a.pt and b.pt", with paths given from `folder` where they are in it.
std::string outputs_text(const code::Contents& contents, const std::string& folder);

/// Adds the snapshot of a job or sweep, if it has one, and what has been written there.
void describe_snapshot(Sheet& sheet, const Json& work);

/// Says where the outputs will go, if the answer to a submission names a snapshot.
void announce_snapshot(const Json& answer);

/// Says where they went, if a job or sweep has written any into its snapshot.
void announce_outputs(const Json& work);

/// For a log that is missing: an error, unless that attempt may never have had one.
Status explain_missing_log(const Json& job, int attempt);

}  // namespace gpuherd::cli
