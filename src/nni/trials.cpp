#include "nni/trials.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuherd::nni {
namespace {

/// A trial that has reported more than this shows no metrics to NNI's clients.
constexpr std::size_t max_metrics_bytes = std::size_t{64} << 20;

std::vector<Trial> trials_in(const std::string& hello) {
  // Each job is dropped as soon as it is read, since the JSON of thousands would be most of our memory.
  std::vector<Trial> trials;
  bool in_trials = false;
  const Json rest = Json::parse(hello, [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth == 1 && event == Json::parse_event_t::key) in_trials = value == "trials";
    if (!in_trials || depth != 2 || event != Json::parse_event_t::object_end) return true;
    trials.push_back(trial_from(value));
    return false;
  });
  return trials;
}

}  // namespace

Result<Json> fetch_sweep(const api::Client& client, const Record& record) {
  Result<Json> sweep = client.get("/v1/sweeps/" + record.sweep);
  if (sweep ? sweep->at("submitted_at") == record.submitted_at : sweep.error().kind != Error::Kind::not_found)
    return sweep;
  return failure("the experiment's sweep is not in {}; use the machine and the GPUHERD_HOME that ran it",
                 client.home().state);
}

Result<std::vector<Trial>> fetch_trials(const api::Client& client, const std::string& sweep) {
  // Only a tuner's greeting has the trials' memos.
  api::Client::Stream stream = GPUHERD_TRY(client.stream(strfmt("/v1/sweeps/{}/tuner", sweep)));
  TunerEvents events(std::move(stream.unread));
  for (pollfd readable{stream.socket.get(), POLLIN};;) {
    if (const std::optional<std::string> hello = events.take()) return trials_in(*hello);
    if (TEMP_FAILURE_RETRY(::poll(&readable, 1, api::max_silence / 1ms)) <= 0 || !events.read(readable.fd))
      return failure("the daemon stopped as it listed the trials; ask again");
  }
}

Result<Json> fetch_job(const api::Client& client, const std::string& sweep, std::string_view trial_id) {
  if (const auto number = trial_id.starts_with('j') ? parse_integer(trial_id.substr(1)) : std::nullopt) {
    Result<Json> job = client.get(strfmt("/v1/jobs/{}", *number));
    if (job ? job->at("sweep") == sweep : job.error().kind == Error::Kind::failed) return job;
  }
  return not_found("the experiment has no trial {}; `nnictl trial ls` lists them", clipped(trial_id, 40));
}

std::vector<Metric> read_metrics(const Trial& trial) {
  const Result<std::string> records = read_file(trial.dir + "/.nni/metrics", max_metrics_bytes);
  return records ? metrics_from(*records) : std::vector<Metric>();
}

bool TunerEvents::read(int socket) {
  std::array<char, 16384> chunk;
  const ssize_t got = TEMP_FAILURE_RETRY(::read(socket, chunk.data(), chunk.size()));
  if (got > 0) unread_.append(chunk.data(), static_cast<std::size_t>(got));
  return got > 0 || (got < 0 && errno == EAGAIN);
}

std::optional<std::string> TunerEvents::take() {
  const std::size_t end = unread_.find("\n\n", searched_);
  if (end == std::string::npos) {
    searched_ = std::max<std::size_t>(unread_.size(), 1) - 1;
    return std::nullopt;
  }
  std::string event = std::exchange(unread_, unread_.substr(end + 2));
  searched_ = 0;
  event.resize(end);
  event.erase(0, event.find('{'));
  return event;
}

}  // namespace gpuherd::nni
