#include "core/world.hpp"

#include <algorithm>
#include <csignal>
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

const Grant* grant_on(const Job& job, const std::string& uuid) {
  const std::vector<Grant>& gpus = job.attempts.back().gpus;
  const auto grant = std::ranges::find(gpus, uuid, &Grant::uuid);
  return grant == gpus.end() ? nullptr : &*grant;
}

}  // namespace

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
  if (!setup.executor_picks_cards) happen(event::ReadingWanted{});
}

Scheduler::Config World::config() const {
  return {.cpus = setup_.cpus,
          .mem = setup_.mem,
          .sample_interval = setup_.sample_interval,
          .executor_picks_cards = setup_.executor_picks_cards,
          .last_job = jobs_.empty() ? JobId{} : jobs_.rbegin()->first};
}

// What users do.

Needs World::settled(const Needs& needs) const {
  if (setup_.executor_picks_cards) return needs;
  return need(settle_needs(needs, *context_, scheduler_.machine().resources()));
}

JobId World::submit(const Options& options, std::string client) {
  Job job{.id = scheduler_.new_job_id(),
          .command = {"python", "train.py"},
          .request = request_with(options),
          .context = context_,
          .client = std::move(client),
          .submitted_at = now_.wall};
  if (!job.request.name.empty()) job.command[1] = job.request.name;
  job.request.needs = settled(job.request.needs);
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

// The store.

void World::carry_out(const effect::SaveJob& save) {
  const Job& job = save.job;
  EXPECT_FALSE(has_ended(jobs_.at(job.id).state)) << "job " << number(job.id) << " changed after its end";
  EXPECT_EQ(job.verdict.has_value(), job.state == JobState::failed) << "every failure has a verdict";
  if (has_ended(job.state)) {
    EXPECT_FALSE(attempts_.contains(job.id)) << "job " << number(job.id) << " ended with processes left";
    EXPECT_EQ(job.message.empty(), job.state == JobState::succeeded) << job.message;
  }
  // Each of a job's failures but the last used a retry, and being crowded out earns it three.
  const int most_retries = std::max(job.request.retries.value_or(0), 3);
  if (job.retries_used > jobs_.at(job.id).retries_used) {
    EXPECT_LE(job.retries_used, most_retries);
    EXPECT_NE(job.attempts.back().verdict, Verdict::too_big) << "what is too big is not run again";
  } else if (jobs_.at(job.id).state == JobState::running && job.state == JobState::waiting) {
    EXPECT_LT(job.attempt(), jobs_.at(job.id).attempt()) << "an attempt was repeated and not counted";
  }
  jobs_.at(job.id) = job;
}

void World::carry_out(const effect::SaveSweep& save) { sweeps_[save.sweep.id] = save.sweep; }

void World::carry_out(const effect::AddTrial& add) {
  EXPECT_TRUE(jobs_.emplace(add.job.id, add.job).second) << "an id was given twice";
  answer(Part::store, event::TrialStored{add.job});
}

void World::carry_out(const effect::Retire& retire) {
  answers_.push_back({Part::store, [this, retire] {
                        EXPECT_EQ(records_.erase(retire.job), 1) << "an attempt is retired once";
                        handle(event::Retired{retire.job});
                      }});
}

void World::carry_out(const effect::LookUp& wanted) {
  const JobState state = jobs_.at(wanted.job).state;
  if (has_ended(state)) answer(Part::store, event::LookedUp{wanted.job, state});
}

void World::carry_out(const effect::Recall& recall) {
  event::Recalled recalled{recall.family};
  for (const effect::Remember& told : remembered_) {
    if (told.family == recall.family) recalled.lessons.push_back(told.lesson);
  }
  answer(Part::store, std::move(recalled));
}

// The executor.

World::RunningAttempt* World::find_attempt(JobId id, int attempt) {
  const auto found = attempts_.find(id);
  return found != attempts_.end() && found->second.job.attempt() == attempt ? &found->second : nullptr;
}

void World::carry_out(const effect::Start& start) {
  const Job& job = start.job;
  check_start(job);
  Record& record = records_[job.id];
  if (!refusals_.empty()) {
    record.outcome = Outcome{.at = now_.wall, .how = refusals_.front()};
    answer(Part::executor, event::Ended{job.id, *record.outcome});
    return refusals_.pop_front();
  }
  EXPECT_TRUE(begun_.emplace(job.id, job.attempt()).second) << "an attempt started twice";
  RunningAttempt& attempt = attempts_[job.id] = {.job = job, .limits = start.limits, .script = script(job)};
  if (!attempt.script) return;
  allocate(job.id, attempt.script->memory);
  attempt.load = attempt.script->load;
  attempt.host = attempt.script->host;
}

void World::carry_out(const effect::Limit& limit) {
  if (RunningAttempt* attempt = find_attempt(limit.job, limit.attempt)) attempt->limits = limit.limits;
}

void World::carry_out(const effect::Suspend& suspend) {
  RunningAttempt* attempt = find_attempt(suspend.job, suspend.attempt);
  if (attempt == nullptr) return;
  const Job& job = attempt->job;
  const Needs& needs = job.request.needs;
  EXPECT_TRUE(needs.vram.kind == Vram::Kind::automatic && needs.gpus == 1 && job.client.empty())
      << "job " << number(job.id) << " may not be suspended";
  EXPECT_NE(std::exchange(attempt->suspended, suspend.suspended), suspend.suspended);
  suspensions_ += suspend.suspended ? 1 : 0;
}

void World::carry_out(const effect::Stop& stop) {
  answers_.push_back({Part::executor, [this, stop] {
                        if (find_attempt(stop.job, stop.attempt) == nullptr) return;
                        finish_attempt(stop.job,
                                       {.how = Exit{.signal = SIGTERM}, .stopped = StopCause::asked});
                      }});
}

// The driver. A late answer describes the cards as they were when it was asked for.

void World::carry_out(const effect::Read& /*read*/) {
  EXPECT_FALSE(std::exchange(reading_, true)) << "readings pile up";
  ++readings_;
  answers_.push_back({Part::driver, [this, reading = read_cards()] {
                        reading_ = false;
                        last_reading_ = reading;
                        handle(event::Read{reading});
                      }});
}

Reading World::read_cards() const {
  if (cards_.empty()) return {.driver = {DriverState::absent, "this machine has no GPU driver"}};
  Reading reading{.driver = {DriverState::ok}, .cards = cards_, .available_ram = setup_.mem};
  for (const auto& [id, attempt] : attempts_)
    reading.available_ram = excess(*reading.available_ram, attempt.host.ram);
  for (CardReading& card : reading.cards) {
    std::vector<GpuProcess> processes = card.processes.value_or(std::vector<GpuProcess>());
    for (const auto& [id, attempt] : attempts_) {
      if (attempt.memory == Bytes{} || grant_on(attempt.job, card.uuid) == nullptr) continue;
      const int load = attempt.suspended ? 0 : attempt.load;
      const int pid = 100'000 + static_cast<int>(number(id));
      processes.push_back({.pid = pid, .memory = attempt.memory, .utilization = load, .job = id});
      if (card.utilization) card.utilization = std::min(*card.utilization + load, 100);
    }
    for (const GpuProcess& process : processes) *card.used += *process.memory;
    if (card.processes) card.processes = std::move(processes);
  }
  return reading;
}

// The tuner. A late answer is the one that it had when it was asked.

void World::carry_out(const effect::Ask& ask) {
  ++asks_;
  answer(Part::tuner, tuner(ask));
}

void World::carry_out(const effect::Tell& tell) { lessons_.emplace_back(tell.number, tell.loss); }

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

// The promises.

void World::check_start(const Job& job) const {
  SCOPED_TRACE(strfmt("at the start of job {}", job.id));
  EXPECT_FALSE(records_.contains(job.id)) << "its last attempt is not retired";
  EXPECT_FALSE(job.paused);
  if (job.sweep()) {
    const Sweep& owner = sweep(*job.sweep());
    int siblings = 0;
    for (const auto& [id, other] : attempts_) siblings += other.job.sweep() == owner.id ? 1 : 0;
    EXPECT_EQ(owner.state, SweepState::running);
    EXPECT_LT(siblings, owner.concurrency.value_or(max_concurrency));
  }
  if (setup_.executor_picks_cards) return;

  const Needs& needs = job.request.needs;
  int cpus = needs.cpus.value_or(0);
  Bytes mem = needs.mem.value_or(Bytes{});
  for (const auto& [id, other] : attempts_) {
    cpus += other.job.request.needs.cpus.value_or(0);
    mem += other.job.request.needs.mem.value_or(Bytes{});
  }
  EXPECT_LE(cpus, setup_.cpus);
  EXPECT_LE(mem, setup_.mem);
  EXPECT_EQ(std::ssize(job.attempts.back().gpus), *needs.gpus) << "no silent fallback";
  for (const Grant& grant : job.attempts.back().gpus) check_grant(job, grant);
}

void World::check_grant(const Job& job, const Grant& grant) const {
  SCOPED_TRACE(strfmt("on GPU {}", grant.index));
  const CardReading& card = last_reading_.cards.at(static_cast<std::size_t>(grant.index));
  EXPECT_FALSE(card.fault || card.unusable);
  EXPECT_TRUE(may_use(demand_of(job.request.needs), card));

  Bytes promised = grant.reserved;
  for (const GpuProcess& process : card.processes.value_or(std::vector<GpuProcess>())) {
    if (!process.job) promised += *process.memory;
  }
  for (const auto& [id, other] : attempts_) {
    const Grant* neighbour = grant_on(this->job(id), grant.uuid);
    if (neighbour == nullptr) continue;
    EXPECT_FALSE(grant.whole || neighbour->whole || card.exclusive) << "shared with job " << number(id);
    promised += neighbour->reserved;
  }
  EXPECT_LE(promised, *card.capacity) << "the card is promised twice";
}

void World::check_live_work() const {
  for (const Job* live : scheduler_.jobs()) {
    const Job& stored = jobs_.at(live->id);
    if (live->state != stored.state || live->paused != stored.paused || live->request != stored.request)
      ADD_FAILURE() << "job " << number(live->id) << " has changed and was not saved";
    if (live->state == JobState::waiting && why(live->id).empty())
      ADD_FAILURE() << "job " << number(live->id) << " waits with no reason";
  }
  for (const Sweep* live : scheduler_.sweeps()) {
    if (scheduler_.status_of(live->id).empty()) ADD_FAILURE() << to_string(live->id) << " has no status";
  }
}

void World::check_shared_card(const CardReading& card) const {
  int jobs = 0;
  int at_work = 0;
  int unlimited = 0;
  Bytes limits;
  Bytes owed;  // What a job already holds cannot be taken back.
  for (const auto& [id, attempt] : attempts_) {
    const Grant* grant = grant_on(job(id), card.uuid);
    if (grant == nullptr) continue;
    const auto place = static_cast<std::size_t>(grant - job(id).attempts.back().gpus.data());
    const std::optional<Bytes> limit = attempt.limits ? attempt.limits->at(place) : std::nullopt;
    ++jobs;
    at_work += attempt.suspended ? 0 : 1;
    // A trial that is thought to need no card is promised nothing, and is not limited.
    unlimited += limit || grant_on(attempt.job, card.uuid)->reserved == Bytes{} ? 0 : 1;
    limits += limit.value_or(Bytes{});
    owed += std::max(grant->reserved, attempt.peak);
  }
  // The scheduler may not know yet that the job which it let run was refused.
  if (jobs > 0 && at_work == 0 && !held_.contains(Part::executor))
    ADD_FAILURE() << "every job on GPU " << card.index << " is suspended";
  if (jobs < 2) return;
  if (unlimited > 0) ADD_FAILURE() << "a job shares GPU " << card.index << " with no limit";
  if (limits > std::max(*card.capacity, owed))
    ADD_FAILURE() << "the limits on GPU " << card.index << " sum to " << to_string(limits);
}

/// With every answer in, "about to start" is no reason.
void World::check_nothing_is_stuck() const {
  if (!answers_.empty()) return;
  for (const Job* live : scheduler_.jobs()) {
    const bool stuck = live->state == JobState::waiting
                           ? reason_of(scheduler_.wait_of(live->id)) == "starting"
                           : !attempts_.contains(live->id);
    if (stuck) ADD_FAILURE() << "job " << number(live->id) << " is stuck as " << to_string(live->state);
  }
}

}  // namespace gpuherd::core
