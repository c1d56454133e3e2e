#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "base/fd.hpp"
#include "base/mark.hpp"
#include "base/time.hpp"
#include "output/complaint.hpp"
#include "output/milestone.hpp"
#include "output/report.hpp"

// A record is the append-only history of one attempt, in the format of docs/spool.md. Whoever holds its
// lock may append: first the daemon, then the keeper, for as long as that lives. A complete one reads
//
//   Placed  Started  (Report | Progress | Stopping | Exited)…  Clean     the command ran
//   Placed  Started  (NotStarted | Aborted)  Clean                       it did not
//   Placed  [Started]  Stopping  Clean                                   stopped before it could start
//   Placed  Aborted  Clean                                               the keeper could not set up
//
// Milestone, Usage, Recovered and Warned come among the reports, and a Note anywhere before Clean.
//
// An unlocked record with no Started never ran, whatever else is missing. One with Started and no Clean
// lost its keeper, and needs an order with `clean_up_only`.

namespace gpuherd::keeper {

/// One GPU given to the attempt.
struct Grant {
  std::string uuid;
  int index = 0;
  Bytes reserved;
  bool whole = false;
  std::optional<int> instance;  ///< Set if `uuid` is a MIG instance of the card at `index`.

  bool operator==(const Grant&) const = default;
};

/// The first line, which also carries the format's version. The daemon writes it.
struct Placed {
  Time at;
  std::string boot;
  Mark mark{};
  std::vector<Grant> gpus;

  bool operator==(const Placed&) const = default;
};

/// Appended before the fork; if it cannot be, nothing is forked. From then on, SIGTERM to `keeper`
/// stops the job. The pid may since have been reused, which `ask_to_stop` in spawner.hpp guards against.
struct Started {
  Time at;
  pid_t keeper = 0;
  std::string engine;  ///< The program that runs its container, if it has one.

  bool operator==(const Started&) const = default;
};

/// The command or its folder is not there, or cannot be executed.
struct NotStarted {
  std::string message;
  int code = 0;  ///< As from a shell: 127 if something is missing, else 126.

  bool operator==(const NotStarted&) const = default;
};

/// The keeper could not set up (a full disk, no descriptors, a failed fork) and the command did not run.
/// The job is not at fault, so the daemon queues it again.
struct Aborted {
  std::string message;

  bool operator==(const Aborted&) const = default;
};

/// The output told of a full GPU, and the job has since been seen at work. It comes at most once.
struct Recovered {
  bool operator==(const Recovered&) const = default;
};

/// Something that the job's owner should know, in whole sentences.
struct Note {
  std::string text;

  bool operator==(const Note&) const = default;
};

/// What all of the job's processes take of the host.
struct Usage {
  Bytes ram;
  double cores = 0;        ///< The mean since the last measurement.
  int busy_processes = 0;  ///< Those that spent most of that time on a core, or in line for one.

  bool operator==(const Usage&) const = default;
};

enum class StopCause { asked, timeout, client_lost, memory };

/// The keeper began to end the job before its main process had exited.
struct Stopping {
  StopCause cause = StopCause::asked;

  bool operator==(const Stopping&) const = default;
};

/// A process of the job was sent its warning signal, ahead of a stop for this cause.
struct Warned {
  StopCause cause = StopCause::asked;

  bool operator==(const Warned&) const = default;
};

/// The main process ended, with either a code or a signal.
struct Exited {
  Time at;
  std::optional<int> code;
  std::optional<int> signal;

  /// Whether it got to flush its files. A shell exits with 128 or more when a signal ended its command.
  [[nodiscard]] bool in_good_order() const { return code && *code < 128; }

  bool operator==(const Exited&) const = default;
};

/// Always the last entry: no process is left, and the log and NNI's metrics have been drained.
struct Clean {
  Time at;
  int leftovers = 0;          ///< Processes that outlived the main one, unless the job was being stopped.
  std::string leftover_name;  ///< The name of one of them.
  std::string telling_line;
  std::vector<std::string> nearest_lines;
  std::optional<output::Complaint> complaint;  ///< The one with which the output ends.
  bool met_gpu_oom = false;
  std::string file_findings;  ///< Sentences on what `metric.file` matched, if it has that.

  // Known only to a keeper that saw the job to its end.
  bool killed_for_ram = false;
  std::optional<Bytes> peak_ram;
  std::optional<Duration> cpu_time;

  bool operator==(const Clean&) const = default;
};

using Entry = std::variant<Placed, Started, NotStarted, Aborted, Stopping, output::Report, output::Progress,
                           output::Milestone, Usage, Recovered, Note, Warned, Exited, Clean>;

/// Creates the record, locked and with its first line. Its folder must exist. Fails with the code
/// EEXIST if there is one already, and otherwise leaves no file on failure.
Result<Fd> create_record(const std::string& path, const Placed& placed);

/// The locked descriptor of an existing record, or nothing while another process holds it.
Result<std::optional<Fd>> claim_record(const std::string& path);

/// A reader takes this much of a record at a time, and skips a line that is longer.
constexpr std::size_t max_entry_bytes = std::size_t{128} << 10;

/// Follows a record as it grows. Holds no descriptor between calls.
class RecordReader {
 public:
  explicit RecordReader(std::string path) : path_(std::move(path)) {}

  /// The entries that follow those already returned, from at most `max_entry_bytes` of the file. An
  /// unfinished last line is left for later, and unknown or damaged lines are skipped. A record of a
  /// newer version is an error.
  Result<std::vector<Entry>> read_more();

  /// The same stretch of the file as whole lines, for those who need more than `Entry` holds.
  Result<std::vector<std::string>> read_lines();

  /// Goes on from the same place in a file that has been renamed.
  void follow_to(std::string path) { path_ = std::move(path); }

  /// Whether the last read reached the end of the file.
  [[nodiscard]] bool at_end() const { return at_end_; }

 private:
  std::string path_;
  off_t offset_ = 0;
  bool at_end_ = false;
};

}  // namespace gpuherd::keeper
