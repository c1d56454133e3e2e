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
      setup_(setup),
      scheduler_({.cpus = setup.cpus, .mem = setup.mem, .executor_picks_cards = setup.executor_picks_cards}) {
  for (int index = 0; index < setup.gpus; ++index) cards_.push_back(empty_card(index));
  if (!setup.executor_picks_cards) happen(event::ReadingWanted{});
}

// What users do.

Needs World::settled(const Needs& needs) const {
  if (setup_.executor_picks_cards) return needs;
  return need(settle_needs(needs, *context_, scheduler_.machine().resources()));
}

JobId World::submit(const Options& options) {
  Job job{.id = scheduler_.new_job_id(),
          .command = {"python", "train.py"},
          .request = request_with(options),
          .context = context_,
          .submitted_at = now_.wall};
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

void World::report(JobId id, double loss) {
  happen(event::Reported{id, {.metrics = {{"loss", loss}}, .objective = loss}});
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
  handle(event::Ended{id, std::move(outcome)});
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
    const Duration step = std::min(wake.value_or(until), until) - now_.steady;
    if (step <= Duration{}) throw std::logic_error("the scheduler asks to be woken in the past");
    now_ = {now_.wall + step, now_.steady + step};
    if (wake == now_.steady) settle();
  }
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
  for (int turn = 0; turn < most_turns; ++turn) {
    handle(event::Tick{});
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
  jobs_.at(job.id) = job;
}

void World::carry_out(const effect::SaveSweep& save) { sweeps_[save.sweep.id] = save.sweep; }

void World::carry_out(const effect::AddTrial& add) {
  EXPECT_TRUE(jobs_.emplace(add.job.id, add.job).second) << "an id was given twice";
  answer(Part::store, event::TrialStored{add.job});
}

void World::carry_out(const effect::Retire& retire) {
  answers_.push_back({Part::store, [this, retire] {
                        EXPECT_EQ(unretired_.erase(retire.job), 1) << "an attempt is retired once";
                        handle(event::Retired{retire.job});
                      }});
}

void World::carry_out(const effect::LookUp& wanted) {
  const JobState state = jobs_.at(wanted.job).state;
  if (has_ended(state)) answer(Part::store, event::LookedUp{wanted.job, state});
}

// The executor.

void World::carry_out(const effect::Start& start) {
  const Job& job = start.job;
  check_start(job);
  unretired_.insert(job.id);
  if (!refusals_.empty()) {
    answer(Part::executor, event::Ended{job.id, {.at = now_.wall, .how = refusals_.front()}});
    return refusals_.pop_front();
  }
  EXPECT_TRUE(begun_.emplace(job.id, job.attempt()).second) << "an attempt started twice";
  attempts_.emplace(job.id, RunningAttempt{job});
}

void World::carry_out(const effect::Stop& stop) {
  answers_.push_back({Part::executor, [this, stop] {
                        const auto attempt = attempts_.find(stop.job);
                        if (attempt == attempts_.end() || attempt->second.job.attempt() != stop.attempt)
                          return;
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
  Reading reading{.driver = {DriverState::ok}, .cards = cards_};
  for (CardReading& card : reading.cards) {
    std::vector<GpuProcess> processes = card.processes.value_or(std::vector<GpuProcess>());
    for (const auto& [id, attempt] : attempts_) {
      if (attempt.memory == Bytes{} || grant_on(attempt.job, card.uuid) == nullptr) continue;
      processes.push_back(
          {.pid = 100'000 + static_cast<int>(number(id)), .memory = attempt.memory, .job = id});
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
  EXPECT_FALSE(unretired_.contains(job.id)) << "its last attempt is not retired";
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
    const Grant* neighbour = grant_on(other.job, grant.uuid);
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
