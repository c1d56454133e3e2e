#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace gpuherd::keeper {

/// Names one run of one job.
struct AttemptKey {
  std::int64_t job = 0;
  int attempt = 0;  ///< From 1.

  auto operator<=>(const AttemptKey&) const = default;
};

/// `JOB.ATTEMPT`, as in the spool's file names.
std::string to_string(AttemptKey key);
/// Reads back exactly what `to_string` writes.
std::optional<AttemptKey> parse_attempt_key(std::string_view text);

/// Where the files of attempts lie in the state folder. docs/spool.md describes the layout.
class Spool {
 public:
  explicit Spool(std::string state_folder) : state_(std::move(state_folder)) {}

  /// The same folder as another machine uses it. There a live record lies where it will stay, and there is
  /// no bell, since neither locks nor FIFOs reach across machines.
  static Spool from_afar(std::string state_folder);

  [[nodiscard]] const std::string& folder() const { return state_; }

  /// Holds the records of attempts whose end the daemon has not yet committed.
  [[nodiscard]] std::string live_folder() const;
  [[nodiscard]] std::string live_record(AttemptKey key) const;
  /// The memory cap's state for an attempt, beside its live record.
  [[nodiscard]] std::string cap_file(AttemptKey key) const;

  /// Holds the logs, finished records and folders of a thousand jobs. A keeper creates it before its
  /// job starts, so it may be missing for an attempt that never ran.
  [[nodiscard]] std::string shelf(std::int64_t job) const;
  /// Where the daemon moves a record once the attempt's end is committed.
  [[nodiscard]] std::string record(AttemptKey key) const;
  [[nodiscard]] std::string log(AttemptKey key) const;
  /// What the attempt held of its cards over time. The daemon writes it.
  [[nodiscard]] std::string usage(AttemptKey key) const;
  /// GPUHERD_JOB_DIR, which lasts across attempts.
  [[nodiscard]] std::string job_folder(std::int64_t job) const;

  /// Holds what a sweep's trials share: the checkpoints of PBT.
  [[nodiscard]] std::string sweep_folder(std::int64_t sweep) const;

  /// Holds what the probes of the cap and the fence have found.
  [[nodiscard]] std::string probe_folder() const;

  /// The FIFO of bell.hpp.
  [[nodiscard]] std::string bell() const;

  /// The attempts in the live folder, in order. Other files are ignored, and no folder means none.
  [[nodiscard]] Result<std::vector<AttemptKey>> live() const;

 private:
  std::string state_;
  bool afar_ = false;
};

}  // namespace gpuherd::keeper
