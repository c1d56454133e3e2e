#pragma once

#include <string>
#include <vector>

#include "api/client.hpp"
#include "nni/records.hpp"
#include "nni/views.hpp"

// Asks the daemon about an experiment. The manager keeps no trials of its own.

namespace gpuherd::nni {

/// The API's sweep, if this daemon is the one that ran it.
Result<Json> fetch_sweep(const api::Client& client, const Record& record);

Result<std::vector<Trial>> fetch_trials(const api::Client& client, const std::string& sweep);

/// The API's job for one of NNI's ids.
Result<Json> fetch_job(const api::Client& client, const std::string& sweep, std::string_view trial_id);

/// Those of the trial's latest attempt.
std::vector<Metric> read_metrics(const Trial& trial);

/// Reads the server-sent events of `GET /v1/sweeps/ID/tuner`.
class TunerEvents {
 public:
  explicit TunerEvents(std::string unread) : unread_(std::move(unread)) {}

  /// Reads once. False at the end of the stream.
  bool read(int socket);
  /// The data of the next event, if all of it has come.
  std::optional<std::string> take();

 private:
  std::string unread_;
  std::size_t searched_ = 0;
};

}  // namespace gpuherd::nni
