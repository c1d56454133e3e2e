#include <csignal>

#include "base/clock.hpp"
#include "base/overloaded.hpp"
#include "exec/slurm/desk.hpp"

namespace gpuherd::exec {
namespace {

namespace step = slurm::step;
using core::event::Ended;
using core::event::Returned;
using End = core::SlurmEnd::State;

/// Slurm's signals, and its cgroup's, can end a job before its node has heard of them.
bool may_be_slurms_doing(const core::Outcome& outcome) {
  const auto* exit = std::get_if<core::Exit>(&outcome.how);
  if (exit == nullptr || outcome.stopped || exit->code == 0) return false;
  const int signal = exit->signal.value_or(exit->code.value_or(0) - 128);
  return signal == SIGTERM || signal == SIGKILL || outcome.killed_for_ram;
}

}  // namespace

void Desk::on(Letter letter) {
  Case* it = find(letter.job);
  if (it == nullptr || it->closed) return;
  if (const auto* taken = std::get_if<Letter::Taken>(&letter.content)) {
    // The last attempt's end has explained itself.
    if (it->held) settle(letter.job, *it, {End::requeued});
    it->begun = letter.attempt;
    it->cluster->planner().taken(letter.job, taken->allocation, steady_now());
  } else if (auto* event = std::get_if<core::Event>(&letter.content)) {
    events_.push_back(std::move(*event));
  } else if (auto* finished = std::get_if<Letter::Finished>(&letter.content)) {
    on_finished(letter.job, *it, letter.attempt, std::move(finished->outcome));
  } else {
    auto& evicted = std::get<Letter::Evicted>(letter.content);
    it->held = std::make_unique<Ended>(letter.job, std::move(evicted.outcome), letter.attempt);
    it->cluster->planner().evicted(letter.job, steady_now());
  }
}

void Desk::on_finished(core::JobId job, Case& it, int attempt, core::Outcome outcome) {
  it.final = true;
  // A pool's allocation that goes on has nothing to add.
  if (it.pool || it.stop_wanted || !may_be_slurms_doing(outcome))
    return close(job, it, Ended{job, std::move(outcome), attempt}, /*recall=*/it.cancelled);
  it.held = std::make_unique<Ended>(job, std::move(outcome), attempt);
  it.cluster->planner().evicted(job, steady_now());
}

void Desk::on(const slurm::Step& step) {
  match(
      step,
      [&](const step::Tell& tell) {
        events_.emplace_back(core::event::Pending{tell.job, cases_.at(tell.job).token, tell.accepted,
                                                  tell.number == 0 ? "" : std::to_string(tell.number),
                                                  tell.reason});
      },
      [&](const step::Settle& verdict) {
        Case& it = cases_.at(verdict.job);
        const bool requeued = verdict.end.state == End::requeued;
        const int attempt = it.begun;
        for (Letter& letter :
             mailboxes_.give_up(verdict.job, requeued ? std::optional(attempt) : std::nullopt))
          on(std::move(letter));
        if (!it.closed) settle(verdict.job, it, verdict.end);
      },
      [&](const step::Refuse& refuse) {
        Case& it = cases_.at(refuse.job);
        if (!take_back(refuse.job, it)) return;
        close(refuse.job, it, Returned{refuse.job, it.token, Returned::Why::refused, refuse.words},
              /*recall=*/false);
      },
      [&](const step::Answer& answer) { events_.push_back(std::move(*cases_.at(answer.job).answer)); },
      [](const auto&) {});
}

/// Joins Slurm's word with the end that is held, if there is one.
void Desk::settle(core::JobId job, Case& it, core::SlurmEnd end) {
  const bool requeued = end.state == End::requeued;
  if (requeued && !it.final) {
    it.cluster->planner().requeued(job);
    if (!it.held) return;
    it.ended = it.held->attempt;
    it.held->slurm = std::move(end);
    events_.emplace_back(std::move(*it.held));
    it.held.reset();
    return;
  }
  if (!take_back(job, it)) return;  // A node has it after all, as its letters will show.
  if (!it.held)
    return close(job, it, Returned{job, it.token, Returned::Why::ended, "", end}, /*recall=*/false);
  // With its record closed the order is spent, so the requeued allocation would find nothing to do.
  if (requeued) end.state = End::preempted;
  it.held->slurm = std::move(end);
  close(job, it, std::move(*it.held), /*recall=*/requeued);
}

/// Whether it is now certain that no node will begin another attempt.
bool Desk::take_back(core::JobId job, Case& it) {
  if (it.final) return true;
  const Result<bool> withdrawn = mailboxes_.withdraw(job);
  return it.final = withdrawn && *withdrawn;
}

/// With `recall`, the core hears of it only once Slurm has nothing left on the job's account.
void Desk::close(core::JobId job, Case& it, core::Event last, bool recall) {
  it.closed = true;
  it.held.reset();
  it.unposted.reset();
  if (recall) {
    it.answer = std::make_unique<core::Event>(std::move(last));
    it.cluster->planner().recalled(job, steady_now());
  } else {
    events_.push_back(std::move(last));
    it.cluster->planner().finished(job);
  }
}

}  // namespace gpuherd::exec
