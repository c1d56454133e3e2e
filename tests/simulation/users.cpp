#include "simulation/users.hpp"

#include "core/queue.hpp"
#include "core/spec_json.hpp"
#include "simulation/cards.hpp"
#include "simulation/submissions.hpp"

namespace gpuherd::simulation {
namespace {

using core::Job;
using core::JobId;
using core::Scheduler;
using core::Sweep;
using core::SweepId;

constexpr std::size_t most_live_jobs = 12;
constexpr std::size_t most_live_sweeps = 2;

using JobTest = std::function<bool(const Job&)>;
using SweepTest = std::function<bool(const Sweep&)>;

/// `verb` for one job or sweep. Once it is accepted, `test` must hold for as long as that is live.
template <typename Id, typename Test>
Request change(std::string_view verb, Id id, std::string subject, Test test, const Json& options = {}) {
  Request request{.target = strfmt("/v1/{}", verb), .subject = std::move(subject)};
  request.body["ids"] = Json::array({to_string(id)});
  if (!options.is_null()) request.body["options"] = options;
  if (!test) return request;
  request.undertaking = {strfmt("{} {}", verb, id), [id, test](const Scheduler& scheduler) {
                           if constexpr (std::same_as<Id, JobId>) {
                             return scheduler.job(id) == nullptr || test(*scheduler.job(id));
                           } else {
                             return scheduler.sweep(id) == nullptr || test(*scheduler.sweep(id));
                           }
                         }};
  return request;
}

Request draining(const std::string& uuid, bool drained) {
  const auto holds = [=](const Scheduler& scheduler) {
    return (std::ranges::count(scheduler.machine().queues().drained_gpus, uuid) > 0) == drained;
  };
  const std::string verb = drained ? "drain" : "undrain";
  return {.target = "/v1/" + verb,
          .body = {{"targets", Json::array({uuid})}},
          .subject = uuid,
          .undertaking = Undertaking{verb + " " + uuid, holds}};
}

Request adding_queue(const std::string& name) {
  const auto holds = [=](const Scheduler& it) { return it.machine().queues().find(name) != nullptr; };
  return {.target = "/v1/queues",
          .body = {{"name", name}},
          .subject = name,
          .undertaking = Undertaking{"add " + name, holds}};
}

}  // namespace

Users::Users(const Daemon& daemon, Client& client, Promises& promises)
    : daemon_(daemon), client_(client), promises_(promises) {
  keep_acting();
}

void Users::keep_acting() {
  next_.after(dice().up_to(paced(winding_down_ ? 10s : 1s)), [this] {
    keep_acting();
    if (!daemon_.is_up()) return;
    for (const Job* job : scheduler().jobs()) remember(*job);
    if (winding_down_) return release_all();
    do {
      act();
    } while (dice().one_in(4));
  });
}

void Users::remember(const Job& job) {
  subjects_.try_emplace(job.id, job.sweep() ? to_string(*job.sweep()) : to_string(job.id));
}

void Users::tempt(JobId job) {
  if (const Job* live = daemon_.is_up() ? scheduler().job(job) : nullptr) remember(*live);
  if (!dice().one_in(5)) return;
  do {
    agenda().after(dice().up_to(20ms), [this, job] {
      if (winding_down_ || !subjects_.contains(job)) return;
      const std::optional<SweepId> sweep = core::parse_sweep_id(subjects_.at(job));
      sweep&& dice().one_in(2) ? change_sweep(*sweep) : change_job(job);
    });
  } while (dice().one_in(2));
}

void Users::act() {
  const int roll = dice().below(100);
  if (roll < 40) {
    if (scheduler().jobs().size() < most_live_jobs) submit(/*sweep=*/false);
  } else if (roll < 47) {
    if (scheduler().sweeps().size() < most_live_sweeps) submit(/*sweep=*/true);
  } else if (roll < 67) {
    if (const std::optional<JobId> id = any_job()) change_job(*id);
  } else if (roll < 73) {
    if (!sweeps_.empty())
      change_sweep(sweeps_.end()[-1 - dice().below(std::min<std::size_t>(sweeps_.size(), 3))]);
  } else if (roll < 78) {
    change_queue();
  } else if (roll < 81) {
    drain_card();
  } else if (roll < 84) {
    release_all();
  } else {
    look();
  }
}

/// Mostly a recent one.
std::optional<JobId> Users::any_job() {
  if (subjects_.empty()) return std::nullopt;
  const std::size_t span = dice().one_in(5) ? subjects_.size() : std::min(subjects_.size(), most_live_jobs);
  return std::next(subjects_.rbegin(), dice().below(span))->first;
}

void Users::submit(bool sweep) {
  const std::string name = strfmt("work-{}", ++submissions_);
  Json body = (sweep ? any_sweep : any_jobs)(name, any_job());
  promises_.submitting(name, sweep ? 1 : static_cast<int>(body.at("commands").size()));
  const auto keep_ids = [this, name, sweep](const Json& answer) {
    count(sweep ? "sweeps accepted" : "submissions accepted");
    if (sweep) {
      sweeps_.push_back(*core::parse_sweep_id(answer.at("ids").at(0).get<std::string>()));
      return promises_.accepted(name, sweeps_.back());
    }
    for (const Json& id : answer.at("ids")) promises_.accepted(name, JobId{id.get<std::int64_t>()});
  };
  client_.send(
      {.target = sweep ? "/v1/sweeps" : "/v1/jobs", .body = std::move(body), .on_accepted = keep_ids});
}

void Users::change_job(JobId id) {
  const auto send = [&](std::string_view verb, const JobTest& test, const Json& options = {}) {
    client_.send(change(verb, id, subjects_.at(id), test, options));
  };
  const int priority = dice().between(0, 4);
  switch (dice().below(8)) {
    case 0:
    case 1:
      return send("cancel", [](const Job& job) { return job.interruption && !job.interruption->verdict; });
    case 2:
      return send("pause", [](const Job& job) { return job.paused && job.state == core::JobState::waiting; });
    case 3: return send("resume", [](const Job& job) { return !job.paused; });
    case 4:
      return send("set", [=](const Job& job) { return job.request->priority == priority; },
                  {{"priority", priority}});
    case 5: return send("set", {}, {{"vram", dice().one_in(2) ? "auto" : "6G"}});
    default: promises_.retrying(id); return send("retry", {});
  }
}

void Users::change_sweep(SweepId id) {
  const auto send = [&](std::string_view verb, const SweepTest& test, const Json& options = {}) {
    client_.send(change(verb, id, to_string(id), test, options));
  };
  const int number = dice().between(1, 12);
  switch (dice().below(8)) {
    case 0: return send("cancel", [](const Sweep& sweep) { return sweep.ending.has_value(); });
    case 1: return send("pause", [](const Sweep& sweep) { return sweep.state == core::SweepState::paused; });
    case 2:
      return send("set", [=](const Sweep& sweep) { return sweep.trials == number; }, {{"trials", number}});
    case 3:
      return send("set", [=](const Sweep& sweep) { return sweep.concurrency == number; },
                  {{"concurrency", number}});
    case 4: return send("retry", {});
    case 5: return change_space(id);
    default:
      return send("resume", [](const Sweep& sweep) { return sweep.state == core::SweepState::running; });
  }
}

void Users::change_space(SweepId id) {
  const Sweep* sweep = daemon_.is_up() ? scheduler().sweep(id) : nullptr;
  if (sweep == nullptr) return;
  Request request = change("set", id, to_string(id), SweepTest(), Json::object());
  request.body["spec"] = core::sweep_spec_json(*sweep->spec);
  request.body["spec"]["search"]["space"][0]["high"] = dice().between(2, 12);
  client_.send(std::move(request));
}

void Users::change_queue() {
  const std::string name = any_queue();
  if (scheduler().machine().queues().find(name) == nullptr) return client_.send(adding_queue(name));
  Request request{.target = "/v1/queues/" + name, .subject = name};
  const int most = dice().between(1, 3);
  switch (dice().below(4)) {
    case 0: request.method = "DELETE"; break;
    case 1: request.body["options"]["gpu_ids"] = dice().one_in(2) ? "0,1" : "1"; break;
    default:
      request.body["options"]["max_running"] = most;
      request.undertaking = {"limit " + name, [=](const Scheduler& it) {
                               const core::Queue* queue = it.machine().queues().find(name);
                               return queue != nullptr && queue->max_running == most;
                             }};
  }
  client_.send(std::move(request));
}

void Users::drain_card() {
  const std::string& uuid = dice().any_of(Cards::get().devices).uuid;
  client_.send(draining(uuid, dice().one_in(2)));
}

void Users::look() {
  const std::string job = to_string(any_job().value_or(JobId{1}));
  const std::string sweep = sweeps_.empty() ? "s1" : to_string(dice().any_of(sweeps_));
  const std::array<std::string, 18> targets{"jobs",
                                            "jobs",
                                            "jobs/" + job,
                                            "jobs/" + job,
                                            "jobs/latest",
                                            "jobs/" + job + "/curves",
                                            "overview",
                                            "events",
                                            "events",
                                            "gpus",
                                            "queues",
                                            "ended?limit=5",
                                            "timeline",
                                            "daemon",
                                            "sweeps/" + sweep,
                                            "sweeps/" + sweep + "/results",
                                            "sweeps/" + sweep + "/board",
                                            "sweeps/" + sweep + "/export?format=json"};
  client_.send({.method = "GET", .target = dice().one_in(20) ? "/metrics" : "/v1/" + dice().any_of(targets)});
}

void Users::release_all() {
  for (const Job* job : scheduler().jobs()) {
    if (job->paused) client_.send(change("resume", job->id, subjects_.at(job->id), JobTest()));
  }
  for (const Sweep* sweep : scheduler().sweeps()) {
    if (sweep->state == core::SweepState::paused)
      client_.send(change("resume", sweep->id, to_string(sweep->id), SweepTest()));
  }
  const core::Queues& queues = scheduler().machine().queues();
  for (const std::string& uuid : queues.drained_gpus) client_.send(draining(uuid, false));
  for (const std::string name : {"red", "blue"}) {
    if (queues.find(name) == nullptr) {
      client_.send(adding_queue(name));
    } else if (!queues.find(name)->gpu_ids.empty()) {
      client_.send(
          {.target = "/v1/queues/" + name, .body = {{"unset", Json::array({"gpu_ids"})}}, .subject = name});
    }
  }
}

}  // namespace gpuherd::simulation
