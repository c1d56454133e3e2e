// The scheduler's promises, which the world checks throughout every test.

#include <algorithm>

#include <gmock/gmock.h>

#include "core/world.hpp"

namespace gpuherd::core {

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

  const Needs& needs = job.request->needs;
  int cpus = needs.cpus.value_or(0);
  Bytes mem = needs.mem.value_or(Bytes{});
  for (const auto& [id, other] : attempts_) {
    cpus += other.job.request->needs.cpus.value_or(0);
    mem += other.job.request->needs.mem.value_or(Bytes{});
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
  EXPECT_TRUE(may_use(demand_of(job.request->needs), card));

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

/// Before `victim` is stored as giving way.
void World::check_preemption(const Job& victim) {
  const JobId id = *victim.attempts.back().preempted_by;
  if (const std::optional<JobId> earlier = jobs_.at(victim.id).attempts.back().preempted_by) {
    EXPECT_EQ(earlier, id) << "an attempt gives way once";
    return;
  }
  ++preemptions_;
  SCOPED_TRACE(strfmt("as job {} gives way to job {}", victim.id, id));
  const Job& claimant = jobs_.at(id);
  EXPECT_TRUE(victim.request->preemptible && !victim.interruption);
  EXPECT_LT(victim.request->priority, claimant.request->priority);
  EXPECT_TRUE(claimant.state == JobState::waiting && !claimant.paused);
  EXPECT_EQ(reason_of(scheduler_.wait_of(id)), "preempting");
}

void World::check_lists() const {
  std::int64_t waiting = 0;
  std::vector<const Job*> shortened;
  std::map<SweepId, std::vector<const Job*>> trials;
  for (const Job* live : scheduler_.jobs()) {
    if (live->state != JobState::waiting || ++waiting <= 1) shortened.push_back(live);
    if (live->sweep()) trials[*live->sweep()].push_back(live);
  }
  EXPECT_EQ(scheduler_.count_waiting(), waiting);
  EXPECT_EQ(scheduler_.jobs(/*most_waiting=*/1), shortened);
  for (const auto& [sweep, its] : trials) EXPECT_EQ(scheduler_.trials(sweep), its);
}

void World::check_live_work() const {
  check_lists();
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
