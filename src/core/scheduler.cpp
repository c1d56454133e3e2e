#include "core/scheduler.hpp"

#include <algorithm>

namespace gpuherd::core {

Scheduler::Scheduler(const Config& config)
    : config_(config), last_job_(config.last_job), machine_(config.cpus, config.mem) {}

Effects Scheduler::handle(Event event, Moment now) {
  now_ = now;
  std::visit([this](auto& happened) { on(std::move(happened)); }, event);
  release_dependents();
  return std::exchange(effects_, {});
}

void Scheduler::on(event::Tick) {
  if (refusal_ && refusal_->second <= now_.steady) refusal_.reset();
  tend_sweeps();
  start_jobs();
  reading_fresh_ = false;

  if (const std::optional<Instant> due = next_reading(); due && *due <= now_.steady) {
    reading_ = true;
    reading_wanted_ = false;
    machine_.begin_reading();
    for (auto& [id, suspect] : suspects_) suspect.reading_begun = true;
    effects_.emplace_back(effect::Read{});
  }
}

void Scheduler::start_jobs() {
  starting_.clear();
  for (bool again = !obstacle(); again && !line_.empty();) {
    again = false;
    starting_.clear();
    for (auto& [id, gpus] : line_.pass(machine_.resources(), now_.steady)) {
      // A card can change hands between any two readings, so a GPU job starts only as one arrives.
      if (!gpus.empty() && !(reading_fresh_ && machine_.settled(gpus))) {
        starting_.insert(id);
        reading_wanted_ = true;
        continue;
      }
      LiveJob& live = jobs_.at(id);
      start(live, std::move(gpus));
      again |= live.job.sweep().has_value();  // That sweep may have another trial to offer.
    }
    if (again) tend_sweeps();
  }
  for (auto& [id, live] : sweeps_) {
    if (!live.next) continue;
    if (Wait wait = wait_of(*live.next); !std::holds_alternative<wait::Starting>(wait))
      live.limit = std::move(wait);
  }
}

void Scheduler::start(LiveJob& live, std::vector<Grant> gpus) {
  Job& job = live.job;
  machine_.occupy(job.id, live.ticket->demand(), gpus);
  leave_line(live);
  begin_attempt(job, std::move(gpus), now_.wall);
  live.readings = 0;
  live.opened_gpu = false;
  live.fault.reset();
  line_up(live);
  effects_.emplace_back(effect::Start{job});
  effects_.emplace_back(effect::SaveJob{job});
}

Demand Scheduler::demand_for(const Job& job) const {
  if (config_.executor_picks_cards) return {};
  Demand demand = demand_of(job.request.needs);
  if (!job.sweep()) return demand;

  const Sweep& sweep = sweeps_.at(*job.sweep()).sweep;
  if (sweep.concurrency && !job.request.needs.cpus) demand.cpus = 0;
  if (sweep.gpu_use == GpuUse::none) demand.vram = {.kind = Vram::Kind::size};
  if (sweep.spec->trials_per_gpu) {
    demand.sweep = sweep.id;
    demand.trials_per_gpu = *sweep.spec->trials_per_gpu;
  }
  return demand;
}

void Scheduler::on(event::ReadingWanted) { reading_wanted_ = true; }

void Scheduler::on(event::Read read) {
  // An answer that ends a stall may describe the cards as they were long ago.
  reading_fresh_ = machine_.driver().state != DriverState::stalled;
  reading_ = false;
  last_reading_ = now_.steady;
  machine_.observe(std::move(read.reading), now_.steady);
  if (machine_.driver().state == DriverState::ok) watch_gpu_jobs();

  for (auto& [id, suspect] : std::exchange(suspects_, {})) {
    LiveJob& live = jobs_.at(id);
    if (!live.fault) live.fault = machine_.fault_among(live.job.attempts.back().gpus);
    if (suspect.reading_begun) {
      conclude(live, suspect.outcome);
    } else {
      suspects_.emplace(id, std::move(suspect));
    }
  }
}

void Scheduler::on(event::Stalled) {
  machine_.stall();
  for (auto& [id, suspect] : std::exchange(suspects_, {})) conclude(jobs_.at(id), suspect.outcome);
}

void Scheduler::watch_gpu_jobs() {
  for (const JobId id : machine_.gpu_jobs()) {
    LiveJob& live = jobs_.at(id);
    const std::vector<Grant>& gpus = live.job.attempts.back().gpus;
    if (!live.fault) live.fault = machine_.fault_among(gpus);
    if (!machine_.settled(gpus)) continue;
    ++live.readings;
    live.job.peak_vram = std::max(live.job.peak_vram, machine_.use_of(id));
    live.opened_gpu |= machine_.may_have_opened(id);
    if (LiveSweep* sweep = sweep_of(live.job); sweep != nullptr && live.opened_gpu) {
      learn_gpu_use(*sweep, GpuUse::presumed, id);
    }
  }
}

void Scheduler::on(event::StorageChanged changed) { storage_error_ = std::move(changed.error); }

std::optional<std::string> Scheduler::obstacle() const {
  if (storage_error_ || !refusal_) return storage_error_;
  return refusal_->first;
}

std::optional<Instant> Scheduler::next_reading() const {
  if (reading_) return std::nullopt;
  if (reading_wanted_) return now_.steady;
  if (!line_.wants_gpus() && machine_.gpu_jobs().empty()) return std::nullopt;
  return machine_.driver().state == DriverState::unread ? now_.steady
                                                        : last_reading_ + config_.sample_interval;
}

std::optional<Instant> Scheduler::next_wake() const {
  std::optional<Instant> wake = next_reading();
  const auto no_later_than = [&](Instant at) { wake = std::min(wake.value_or(at), at); };
  if (refusal_) no_later_than(refusal_->second);
  for (const auto& [id, live] : sweeps_) {
    const std::optional<Time> deadline = live.sweep.deadline();
    if (deadline && !live.sweep.ending) no_later_than(now_.steady + (*deadline - now_.wall));
  }
  return wake;
}

const Job* Scheduler::job(JobId id) const {
  const auto live = jobs_.find(id);
  return live == jobs_.end() ? nullptr : &live->second.job;
}

const Sweep* Scheduler::sweep(SweepId id) const {
  const auto live = sweeps_.find(id);
  return live == sweeps_.end() ? nullptr : &live->second.sweep;
}

std::vector<const Job*> Scheduler::jobs() const {
  std::vector<const Job*> all;
  all.reserve(jobs_.size());
  for (const auto& [id, live] : jobs_) all.push_back(&live.job);
  return all;
}

std::vector<const Sweep*> Scheduler::sweeps() const {
  std::vector<const Sweep*> all;
  all.reserve(sweeps_.size());
  for (const auto& [id, live] : sweeps_) all.push_back(&live.sweep);
  return all;
}

Wait Scheduler::wait_of(JobId id) const {
  const LiveJob& live = jobs_.at(id);
  if (live.job.paused) return wait::Paused{};
  if (!live.unmet.empty()) return wait::After{live.unmet};
  if (std::optional<std::string> why = obstacle()) return wait::Obstacle{std::move(*why)};
  if (live.retiring || starting_.contains(id)) return wait::Starting{};
  if (live.ticket) return live.ticket->wait();
  const Sweep& sweep = sweeps_.at(*live.job.sweep()).sweep;
  return wait::Turn{sweep.id, sweep.state == SweepState::paused};
}

}  // namespace gpuherd::core
