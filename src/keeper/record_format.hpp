#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "keeper/file_entries.hpp"
#include "keeper/record.hpp"

// The lines of a record, as docs/spool.md defines them. They are stored for ever: a kind of entry or a
// member may be added, and anything else needs a new version.

namespace gpuherd::keeper {

constexpr int record_version = 1;

/// The file in which a report was found.
enum class Source { log, nni };

/// Each of these ends in a newline. `entry_line` counts a report as one from the log.
std::string entry_line(const Entry& entry);
std::string report_line(const output::Report& report, Source source);
std::string report_line(const FileReport& found);
std::string old_files_line(const std::vector<OldFile>& files);
/// The job cut `source` short, and the reports that follow are from its new beginning.
std::string rewound_line(Source source);

/// Ends a torn line, in a way that no reader accepts even if it lacked only its newline.
constexpr std::string_view torn_line_ending = " torn\n";

/// Nothing for a line that is damaged or of an unknown kind. Only a newer version is an error.
Result<std::optional<Entry>> parse_entry(std::string_view line);

/// What a line means to the reader of metric files. A plain Report is from the log or from NNI's file.
using FileEntry = std::variant<std::monostate, std::vector<OldFile>, FileReport, output::Report>;
FileEntry parse_file_entry(std::string_view line);

/// How many reports of each source's present content a record holds.
struct Reported {
  std::int64_t log = 0;
  std::int64_t nni = 0;

  /// Takes the record's next line into account.
  void count(std::string_view line);
};

}  // namespace gpuherd::keeper
