#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "core/news.hpp"

namespace gpuherd::formats {

struct NotifySettings {
  std::vector<std::string> command;  ///< Empty if there is none.
  core::NewsKinds on{core::News::job_ended, core::News::job_finding, core::News::sweep_ended};
  bool trials = false;  ///< Whether trials notify as other jobs do.
  Duration timeout = 1min;

  bool operator==(const NotifySettings&) const = default;
};

struct Settings {
  Duration sample_interval = 1s;      ///< Between driver samples, while jobs wait or run.
  Duration kill_grace = 10s;          ///< From SIGTERM to SIGKILL.
  Duration idle_after = 10min;        ///< Before a job that does not use its GPU is reported.
  std::optional<int> cpus;            ///< The core budget. Unset: the cores that the daemon may use.
  bool cap = true;                    ///< Whether jobs that share a card are held to their share.
  std::optional<std::string> ledger;  ///< The folder where accounts share leases.
  std::optional<int> max_gpus;        ///< The most cards that this account's jobs hold at once.
  int keep_free = 0;                  ///< How many free cards no job takes.
  NotifySettings notify;
  /// `docker`, `podman`, or the whole path of either. Empty: whichever is installed.
  std::string container_engine;

  bool operator==(const Settings&) const = default;
};

/// Reads the file at `path`, which may be missing or empty, and then the GPUHERD_<KEY> variables.
/// An error is bad input, and names each fault's file, line and key, or its variable.
Result<Settings> load_settings(const std::string& path);

}  // namespace gpuherd::formats
