#include "api/views.hpp"

#include "base/json.hpp"
#include "base/names.hpp"
#include "core/spec_json.hpp"
#include "core/sweep_spec.hpp"

namespace gpuherd::api {
namespace {

using namespace core;

constexpr Names<DriverState, 5> driver_states{"stalled", "ok", "absent", "failed", "stalled"};

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json time_view(std::optional<Time> time) { return time ? Json(time_text(*time)) : Json(); }

Json verdict_view(std::optional<Verdict> verdict) { return verdict ? Json(to_string(*verdict)) : Json(); }

Json indices(const std::vector<Grant>& gpus) {
  Json list = Json::array();
  for (const Grant& grant : gpus) list.push_back(grant.index);
  return list;
}

/// Appends members to an object. A braced list would copy each value twice, and an assignment would
/// search the keys, which shows when `ls` lists thousands of jobs.
class Object {
 public:
  explicit Object(std::size_t size) { members().reserve(size); }
  void add(const char* key, Json value) { members().emplace_back(key, std::move(value)); }
  Json take() { return std::move(json_); }

 private:
  Json::object_t& members() { return json_.get_ref<Json::object_t&>(); }
  Json json_ = Json::object();
};

Json attempt_view(const Attempt& attempt, std::string log) {
  Object view(10);
  view.add("gpus", indices(attempt.gpus));
  view.add("started_at", time_view(attempt.started_at));
  view.add("ended_at", time_view(attempt.ended_at));
  view.add("verdict", verdict_view(attempt.verdict));
  view.add("message", text_or_null(attempt.message));
  view.add("exit_code", or_null(attempt.exit_code));
  view.add("signal", or_null(attempt.signal));
  view.add("peak_vram_bytes", or_null(attempt.peak_vram));
  view.add("peak_ram_bytes", or_null(attempt.peak_ram));
  view.add("log", os_string_json(log));
  return view.take();
}

Json finding_view(const Finding& finding) {
  return {{"kind", to_string(finding.kind)}, {"gpu", finding.gpu}, {"message", finding.message}};
}

Json sharing_view(const SharingTally& tally) {
  if (tally == SharingTally{}) return {};
  return {{"message", to_string(tally)},
          {"speed", tally.paid > 0 ? Json(tally.paid_speeds / tally.paid) : Json()},
          {"paid", tally.paid},
          {"did_not_pay", tally.unpaid},
          {"most_on_a_card", std::max(tally.most_on_a_card, 1)}};
}

void add_trial(Object& view, const Job& job) {
  const Result<Json> params = job.trial ? parse_json(job.trial->params) : Json();
  view.add("sweep", job.sweep() ? Json(to_string(*job.sweep())) : Json());
  view.add("trial", job.sweep() ? Json(job.trial->number) : Json());
  view.add("params", params ? *params : Json());
  view.add("metric", job.trial ? metric_json(job.trial->metric) : Json());
}

void add_reports(Object& view, const Job& job) {
  const Reports& reports = job.reports;
  Object metrics(reports.metrics.size());
  for (const auto& [name, value] : reports.metrics) metrics.add(name.c_str(), value);
  view.add("metrics", metrics.take());
  const bool void_result = job.state == JobState::failed || job.state == JobState::cancelled;
  view.add("objective", void_result ? Json() : or_null(reports.objective));
  view.add("progress",
           reports.done ? Json{{"done", *reports.done}, {"total", or_null(reports.total)}} : Json());
}

Json process_view(const GpuProcess& process) {
  return {{"pid", process.pid},
          {"bytes", or_null(process.memory)},
          {"job", process.job ? Json(number(*process.job)) : Json()},
          {"name", text_or_null(process.name)},
          {"owner", text_or_null(process.owner)},
          {"kind", process.compute ? "compute" : "graphics"}};
}

Json card_view(const Card& card, const std::vector<const Job*>& running) {
  const CardReading& reading = *card.reading;
  Json findings = Json::array();
  for (const Job* job : running) {
    for (const Finding& finding : job->findings) {
      if (finding.gpu == reading.index) findings.emplace_back(finding_view(finding))["job"] = number(job->id);
    }
  }
  Json jobs = Json::array();
  for (const Tenant& tenant : card.tenants) jobs.push_back(number(tenant.job));
  Json processes = Json::array();
  for (const GpuProcess& process : reading.processes.value_or(std::vector<GpuProcess>()))
    processes.push_back(process_view(process));
  const bool in_service = !reading.fault && !reading.unusable;
  return {{"index", reading.index},
          {"uuid", text_or_null(reading.uuid)},
          {"name", text_or_null(reading.name)},
          {"state", in_service      ? "ok"
                    : reading.fault ? "failed"
                                    : "unusable"},
          {"message", or_null(reading.fault ? reading.fault : reading.unusable)},
          {"total_bytes", reading.unified ? Json() : or_null(reading.total)},
          {"used_bytes", reading.unified ? Json() : or_null(reading.used)},
          {"free_bytes", in_service ? or_null(card.free()) : Json()},
          {"utilization", or_null(reading.utilization)},
          {"unified", reading.unified},
          {"exclusive", reading.exclusive},
          {"busy", card.foreign.busy},
          {"jobs", std::move(jobs)},
          {"processes", std::move(processes)},
          {"findings", std::move(findings)},
          {"lists_processes", reading.processes.has_value()}};
}

}  // namespace

Json job_view(const Job& job, const JobPaths& paths, const JobStatus& status) {
  const bool waiting = job.state == JobState::waiting;
  const Attempt none;
  const Attempt& latest = waiting || job.attempts.empty() ? none : job.attempts.back();
  Json attempts = Json::array();
  for (int n = 1; const Attempt& attempt : job.attempts)
    attempts.push_back(attempt_view(attempt, paths.log(job.id, n++)));

  Json findings = Json::array();
  for (const Finding& finding : job.findings) findings.push_back(finding_view(finding));

  Object view(34);
  view.add("id", number(job.id));
  view.add("name", job.request.name.empty() ? name_of(job.command) : job.request.name);
  view.add("state", to_string(job.state));
  view.add("command", command_json(job.command));
  view.add("folder", os_string_json(job.context->folder));
  view.add("queue", "default");
  view.add("options", options_json(options_of(job.request)));
  add_trial(view, job);
  add_reports(view, job);
  view.add("waiting",
           waiting ? Json{{"reason", reason_of(status.wait)}, {"message", message_of(status.wait)}} : Json());
  view.add("suspended", status.suspended);
  view.add("gpus", indices(latest.gpus));
  view.add("reserved_vram_bytes", latest.gpus.empty() ? Json() : Json(latest.gpus[0].reserved));
  view.add("vram_bytes", or_null(status.vram));
  view.add("peak_vram_bytes", or_null(latest.peak_vram));
  view.add("peak_ram_bytes", or_null(latest.peak_ram));
  view.add("exit_code", or_null(latest.exit_code));
  view.add("signal", or_null(latest.signal));
  view.add("verdict", verdict_view(job.verdict));
  view.add("message", text_or_null(job.message));
  view.add("findings", std::move(findings));
  view.add("notes", job.notes);
  view.add("dir", os_string_json(paths.dir(job.id)));
  view.add("log", attempts.empty() ? Json() : attempts.back().at("log"));
  view.add("attempts", std::move(attempts));
  view.add("submitted_at", time_view(job.submitted_at));
  view.add("started_at", &latest == &none ? Json() : time_view(latest.started_at));
  view.add("ended_at", time_view(job.ended_at));
  return view.take();
}

Json sweep_view(const Sweep& sweep, const std::string& status, const std::map<JobState, std::int64_t>& counts,
                Json best) {
  const SweepSpec& spec = *sweep.spec;
  Json by_state = Json::object();
  for (const auto& [state, count] : counts) by_state[std::string(to_string(state))] = count;
  return {{"id", to_string(sweep.id)},
          {"name", spec.name},
          {"state", to_string(sweep.state)},
          {"message", has_ended(sweep.state) && sweep.ending ? sweep.ending->message : status},
          {"metric", text_or_null(spec.metric.name)},
          {"goal", metric_json(spec.metric).at("goal")},
          {"counts", std::move(by_state)},
          {"best", std::move(best)},
          {"method", to_string(spec.search.method)},
          {"seed", spec.search.seed},
          {"parameters", search::parameter_names(spec.search)},
          {"trials", or_null(sweep.trials)},
          {"concurrency", or_null(sweep.concurrency)},
          {"gpus", or_null(spec.request.needs.gpus)},
          {"max_duration", spec.max_duration ? Json(duration_text(*spec.max_duration)) : Json()},
          {"options", options_json(options_of(spec.request))},
          {"command", command_json(spec.command)},
          {"folder", os_string_json(sweep.context->folder)},
          {"sharing", sharing_view(sweep.sharing)},
          {"warnings", sweep.warnings},
          {"submitted_at", time_view(sweep.submitted_at)},
          {"ended_at", time_view(sweep.ended_at)}};
}

Json gpus_view(const Resources& resources, const std::vector<const Job*>& running) {
  const Driver& driver = resources.driver;
  Json gpus = Json::array();
  for (const Card& card : resources.cards) gpus.push_back(card_view(card, running));
  return {{"driver",
           {{"state", driver_states[driver.state]},
            {"message", text_or_null(driver.message)},
            {"version", text_or_null(driver.version)}}},
          {"gpus", std::move(gpus)}};
}

}  // namespace gpuherd::api
