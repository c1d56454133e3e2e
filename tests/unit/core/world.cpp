#include "core/world.hpp"

#include <algorithm>
#include <stdexcept>

#include <gmock/gmock.h>

#include "core/admission.hpp"

namespace gpuherd::core {
namespace {

/// More than any story needs. A scheduler that takes more is spinning.
constexpr int most_turns = 10'000;

using Seconds = std::chrono::duration<double>;

template <typename T>
T need(Result<T> result) {
  if (!result) throw std::invalid_argument(result.error().message);
  return *std::move(result);
}

}  // namespace

const Grant* grant_on(const Job& job, const std::string& uuid) {
  const std::vector<Grant>& gpus = job.attempts.back().gpus;
  const auto grant = std::ranges::find(gpus, uuid, &Grant::uuid);
  return grant == gpus.end() ? nullptr : &*grant;
}

CardReading empty_card(int index, Bytes capacity) {
  return {.index = index,
          .uuid = strfmt("GPU-{}", static_cast<char>('a' + index)),
          .total = capacity,
          .capacity = capacity,
          .used = Bytes{},
          .utilization = 0,
          .processes = std::vector<GpuProcess>()};
}

GpuProcess stranger(int pid, Bytes memory, int utilization) {
  return {.pid = pid, .memory = memory, .utilization = utilization, .name = "python"};
}

Request request_with(const Options& options) {
  Request request;
  need(set_options(request, options));
  return request;
}

SweepSpec sweep_with(std::optional<int> trials, const Options& options) {
  SweepSpec spec{.command = {"python", "train.py"}, .metric = {.name = "loss"}, .trials = trials};
  need(set_options(spec.request, options));
  return spec;
}

World::World(const Setup& setup)
    : tuner([](const effect::Ask& ask) {
        return event::Proposed{ask.sweep, strfmt(R"({{"x":{}}})", ask.number)};
      }),
      script([](const Job&) { return std::nullopt; }),
      speed([](const Job&, const auto& others) { return 1.0 / static_cast<double>(others.size() + 1); }),
      setup_(setup),
      scheduler_(config()) {
  for (int index = 0; index < setup.gpus; ++index) cards_.push_back(empty_card(index));
  happen(event::ReadingWanted{});
}

Scheduler::Config World::config() const {
  return {.cpus = setup_.cpus,
          .mem = setup_.mem,
          .sample_interval = setup_.sample_interval,
          .last_job = jobs_.empty() ? JobId{} : jobs_.rbegin()->first};
}

// What users do.

Needs World::settled(const Needs& needs) const {
  return need(settle_needs(needs, *context_, scheduler_.machine().resources()));
}

JobId World::submit(const Options& options, std::string client) {
  Request request = request_with(options);
  request.needs = settled(request.needs);
  const Job job{.id = scheduler_.new_job_id(),
                .command = {"python", request.name.empty() ? "train.py" : request.name},
                .request = request,
                .context = context_,
                .client = std::move(client),
                .submitted_at = now_.wall};
  admit({.jobs = {job}});
  return job.id;
}

SweepId World::submit(SweepSpec spec) {
  const bool gpus_stated = spec.request.needs.gpus.has_value();
  spec.request.needs = settled(spec.request.needs);
  Sweep sweep = new_sweep(std::move(spec), context_, gpus_stated, now_.wall);
  sweep.id = SweepId{std::ssize(sweeps_) + 1};
  admit({.sweeps = {sweep}});
  return sweep.id;
}

void World::cancel(JobId id) { happen(event::Interrupt{id, {JobState::cancelled, "Cancelled on request."}}); }

void World::resume(SweepId id) {
  if (scheduler_.sweep(id) != nullptr) return happen(event::PauseSweep{id, false});
  catch_up_with_store();
  event::Admitted admitted{.sweeps = {sweep(id)}};
  reopen(admitted.sweeps[0], now_.wall);
  for (const JobId trial : trials(id)) {
    if (job(trial).trial->interrupted && job(trial).trial->number < sweep(id).trials.value_or(max_trials))
      reopen(admitted.jobs.emplace_back(job(trial)));
  }
  admit(std::move(admitted));
}

void World::set(JobId id, const Options& options) {
  Request request = job(id).request;
  need(set_options(request, options));
  request.needs = settled(request.needs);
  happen(event::AmendJob{id, std::move(request)});
}

void World::set(SweepId id, const Options& options) {
  Sweep& stored = sweeps_.at(id);
  need(set_options(stored, options));
  happen(event::AmendSweep{id, stored.trials, stored.concurrency});
}

void World::retry(JobId id) {
  catch_up_with_store();
  event::Admitted admitted{.jobs = {job(id)}};
  reopen(admitted.jobs[0]);
  if (const std::optional<SweepId> owner = job(id).sweep(); owner && has_ended(sweep(*owner).state))
    set_state(admitted.sweeps.emplace_back(sweep(*owner)), SweepState::running, now_.wall);
  admit(std::move(admitted));
}

/// What has ended is reopened in the store, which keeps order, so its earlier answers come first.
void World::catch_up_with_store() {
  if (!held_.contains(Part::store)) return;
  release(Part::store);
  hold(Part::store);
}

void World::admit(event::Admitted admitted) {
  for (const Job& job : admitted.jobs) jobs_[job.id] = job;
  happen(std::move(admitted));
}

// What running jobs do.

void World::allocate(JobId id, Bytes on_each_card) {
  RunningAttempt& attempt = attempts_.at(id);
  attempt.memory = on_each_card;
  attempt.peak = std::max(attempt.peak, on_each_card);
}

void World::use_host(JobId id, const HostUse& use) {
  attempts_.at(id).host = use;
  happen(event::Measured{id, use});
}

void World::report(JobId id, double loss) {
  happen(event::Reported{id, records_.at(id).reports = {.metrics = {{"loss", loss}}, .objective = loss}});
}

void World::exit_with_result(JobId id, double loss) {
  report(id, loss);
  exit(id);
}

void World::end(JobId id, Outcome outcome) {
  finish_attempt(id, std::move(outcome));
  settle();
}

void World::finish_attempt(JobId id, Outcome outcome) {
  if (attempts_.erase(id) == 0) throw std::invalid_argument(strfmt("job {} is not running", id));
  outcome.at = now_.wall;
  records_.at(id).outcome = outcome;
  handle(event::Ended{id, std::move(outcome)});
}

double World::speed_of(const RunningAttempt& attempt) const {
  if (attempt.suspended) return 0;
  std::vector<const Job*> others;
  for (const auto& [id, other] : attempts_) {
    const auto is_shared = [&](const Grant& grant) { return grant_on(attempt.job, grant.uuid) != nullptr; };
    if (&other != &attempt && !other.suspended &&
        std::ranges::any_of(other.job.attempts.back().gpus, is_shared))
      others.push_back(&other.job);
  }
  return others.empty() ? 1 : speed(attempt.job, others);
}

std::optional<Duration> World::until_milestone(const RunningAttempt& attempt) const {
  const double pace = attempt.script ? speed_of(attempt) : 0;
  if (pace == 0) return std::nullopt;
  const Seconds left = attempt.script->interval * (attempt.milestones + 1) - Seconds(attempt.seconds_done);
  return std::chrono::round<std::chrono::microseconds>(left / pace);
}

/// Returns whether any was due.
bool World::show_milestones() {
  bool shown = false;
  for (const JobId id : running()) {
    RunningAttempt& attempt = attempts_.at(id);
    if (until_milestone(attempt).value_or(Duration::max()) > Duration{}) continue;
    shown = true;
    handle(event::Progressed{id, {attempt.series, ++attempt.milestones, now_.wall}});
    if (attempt.milestones < attempt.script->milestones) continue;
    handle(event::Reported{id, records_.at(id).reports = {.objective = 0.5}});
    const Seconds cpu_time(attempt.host.cores * attempt.seconds_run);
    finish_attempt(id, {.how = Exit{.code = 0},
                        .peak_ram = attempt.host.ram,
                        .cpu_time = std::chrono::round<Duration>(cpu_time)});
  }
  return shown;
}

// The loop.

void World::happen(Event event) {
  handle(std::move(event));
  settle();
}

void World::pass(Duration time) {
  const Instant until = now_.steady + time;
  while (now_.steady < until) {
    const std::optional<Instant> wake = scheduler_.next_wake();
    Duration step = std::min(wake.value_or(until), until) - now_.steady;
    if (step <= Duration{}) throw std::logic_error("the scheduler asks to be woken in the past");
    for (const auto& [id, attempt] : attempts_)
      step = std::clamp(until_milestone(attempt).value_or(step), Duration{}, step);
    for (auto& [id, attempt] : attempts_) {
      attempt.seconds_done += Seconds(step).count() * speed_of(attempt);
      attempt.seconds_run += attempt.suspended ? 0 : Seconds(step).count();
    }
    now_ = {now_.wall + step, now_.steady + step};
    if (show_milestones() || wake == now_.steady) settle();
  }
}

void World::restart(const std::function<void()>& meanwhile) {
  answers_.clear();
  held_.erase(Part::driver);
  reading_ = false;
  for (auto& [id, attempt] : attempts_) attempt.suspended = false;
  std::erase_if(records_,
                [&](const auto& record) { return jobs_.at(record.first).state != JobState::running; });
  scheduler_ = Scheduler(config());
  down_ = true;
  if (meanwhile) meanwhile();
  down_ = false;

  event::Admitted found;
  for (const auto& [id, sweep] : sweeps_) {
    if (!has_ended(sweep.state)) found.sweeps.push_back(sweep);
  }
  for (const auto& [id, job] : jobs_) {
    if (!has_ended(job.state)) found.jobs.push_back(job);
  }
  handle(std::move(found));
  for (const auto& [id, record] : records_) {
    handle(event::Reported{id, record.reports});
    if (record.outcome) handle(event::Ended{id, *record.outcome});
  }
  happen(event::ReadingWanted{});
}

void World::release(Part part) {
  held_.erase(part);
  settle();
}

void World::stall_driver() {
  hold(Part::driver);
  if (!reading_) happen(event::ReadingWanted{});
  happen(event::Stalled{});
}

void World::settle() {
  if (down_) return;
  for (int turn = 0; turn < most_turns; ++turn) {
    handle(event::Tick{});
    for (const CardReading& card : cards_) check_shared_card(card);
    const auto next =
        std::ranges::find_if(answers_, [&](const Answer& a) { return !held_.contains(a.from); });
    if (next == answers_.end()) return check_nothing_is_stuck();
    const Answer answer = std::move(*next);
    answers_.erase(next);
    answer.arrive();
  }
  throw std::logic_error("the scheduler never comes to rest");
}

void World::handle(Event event) {
  if (down_) return;
  for (const Effect& effect : scheduler_.handle(std::move(event), now_))
    std::visit([this](const auto& wanted) { carry_out(wanted); }, effect);
  check_live_work();
}

void World::answer(Part from, Event event) {
  answers_.push_back({from, [this, event = std::move(event)] { handle(event); }});
}

// What can be seen.

const Job& World::job(JobId id) const {
  const Job* live = scheduler_.job(id);
  return live != nullptr ? *live : jobs_.at(id);
}

std::vector<int> World::cards_of(JobId id) const {
  std::vector<int> indices;
  if (job(id).attempts.empty()) return indices;
  for (const Grant& grant : job(id).attempts.back().gpus) indices.push_back(grant.index);
  return indices;
}

std::vector<JobId> World::running() const {
  std::vector<JobId> ids;
  ids.reserve(attempts_.size());
  for (const auto& [id, attempt] : attempts_) ids.push_back(id);
  return ids;
}

std::vector<JobId> World::suspended() const {
  std::vector<JobId> ids = running();
  std::erase_if(ids, [&](JobId id) { return !attempts_.at(id).suspended; });
  return ids;
}

std::optional<Bytes> World::limit(JobId id) const {
  const std::optional<Limits>& limits = attempts_.at(id).limits;
  return limits ? limits->at(0) : std::nullopt;
}

std::vector<JobId> World::trials(SweepId id) const {
  std::vector<JobId> ids;
  for (const auto& [trial, job] : jobs_) {
    if (job.sweep() == id) ids.push_back(trial);
  }
  return ids;
}

}  // namespace gpuherd::core
