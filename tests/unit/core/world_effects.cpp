// How the world's parts carry out the scheduler's effects.

#include <algorithm>
#include <csignal>

#include <gmock/gmock.h>

#include "core/results.hpp"
#include "core/world.hpp"

namespace gpuherd::core {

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
  const int most_retries = std::max(job.request->retries.value_or(0), 3);
  if (job.retries_used > jobs_.at(job.id).retries_used) {
    EXPECT_LE(job.retries_used, most_retries);
    EXPECT_NE(job.attempts.back().verdict, Verdict::too_big) << "what is too big is not run again";
  } else if (jobs_.at(job.id).state == JobState::running && job.state == JobState::waiting) {
    EXPECT_TRUE(job.attempt() < jobs_.at(job.id).attempt() || job.attempts.back().preempted_by)
        << "an attempt was repeated and not counted";
  }
  if (job.state == JobState::running && job.attempts.back().preempted_by) check_preemption(job);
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
  const Needs& needs = job.request->needs;
  EXPECT_TRUE(needs.vram.kind == Vram::Kind::automatic && needs.gpus == 1 && job.client.empty())
      << "job " << number(job.id) << " may not be suspended";
  EXPECT_NE(std::exchange(attempt->suspended, suspend.suspended), suspend.suspended);
  suspensions_ += suspend.suspended ? 1 : 0;
}

/// An attempt that is given notice runs on until the test ends it.
void World::carry_out(const effect::Stop& stop) {
  if (stop.with_notice) return;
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

void World::carry_out(const effect::Tell& tell) {
  lessons_.emplace_back(tell.trial.trial->number, loss_of(tell.trial));
}

// This world has no cluster.
void World::carry_out(const effect::Submit& submit) { ADD_FAILURE() << why(submit.job.id); }
void World::carry_out(const effect::Withdraw& withdraw) { ADD_FAILURE() << why(withdraw.job); }
void World::carry_out(const effect::Release& release) { ADD_FAILURE() << job(release.job).message; }

}  // namespace gpuherd::core
