// What the planner is told.

#include "slurm/planner.hpp"

#include <algorithm>

namespace gpuherd::slurm {
namespace {

using Phase = Allocation::Phase;

/// After a refusal, so that the core can withdraw the jobs that ask the same.
constexpr Duration refusal_pause = 1s;

}  // namespace

Planner::Order* Planner::find(core::JobId job) {
  const auto found = orders_.find(job);
  return found == orders_.end() ? nullptr : &found->second;
}

void Planner::posted(core::JobId job, const std::string& mailbox, bool pool, std::optional<int> at_once) {
  forget(job);
  orders_[job].mailbox = mailbox;
  Mailbox& it =
      mailboxes_.try_emplace(mailbox, Mailbox{.pool = pool, .turn = {{}, ++arrivals_}}).first->second;
  it.at_once = at_once;
  it.orders.insert(job);
}

bool Planner::is_emptying(const std::string& mailbox) {
  return std::ranges::any_of(roster_.of(mailbox), [](const Allocation* it) {
    return it->cancel == Allocation::Cancel::outright && !it->left_queue() && !it->completing;
  });
}

void Planner::taken(core::JobId job, JobNumber by, Instant now) {
  Order* order = find(job);
  if (order == nullptr || !order->live()) return;
  *order = {order->mailbox, Order::Phase::taken, now, by, order->stopping};
  Mailbox& mailbox = mailboxes_.at(order->mailbox);
  mailbox.barren = 0;
  mailbox.accepted = true;

  Allocation& allocation = roster_.numbered(order->mailbox, by, now);
  allocation.worked = true;
  if (allocation.phase == Phase::pending) allocation.enter(Phase::running, now);
  if (!mailbox.pool) return;

  // It has got past any stop that it was slow to heed, and a cancel would now hit this job instead.
  allocation.cancel = Allocation::Cancel::no;
  for (const core::JobId other : mailbox.orders) {
    if (Order& earlier = orders_.at(other); other != job && earlier.allocation == by)
      earlier.stopping.reset();
  }
}

void Planner::evicted(core::JobId job, Instant now) {
  Order* order = find(job);
  if (order == nullptr || !order->bound()) return;
  order->phase = Order::Phase::evicted;
  order->since = now;
}

void Planner::requeued(core::JobId job) {
  if (Order* order = find(job); order != nullptr && order->bound()) order->phase = Order::Phase::requeued;
}

void Planner::stopping(core::JobId job, Instant now) {
  if (Order* order = find(job); order != nullptr && !order->stopping) order->stopping = now;
}

void Planner::finished(core::JobId job) {
  if (Order* order = find(job)) order->phase = Order::Phase::over;
}

void Planner::recalled(core::JobId job, Instant now) {
  Order* order = find(job);
  if (order == nullptr) return;
  order->phase = Order::Phase::recalled;
  order->since = now;
}

void Planner::forget(core::JobId job) {
  if (const auto order = orders_.extract(job)) mailboxes_.at(order.mapped().mailbox).orders.erase(job);
}

void Planner::departed(JobNumber number) {
  for (auto& [token, allocation] : roster_.all()) allocation.departed |= allocation.number == number;
}

void Planner::on_sbatch(const std::string& token, const Reply& reply, Instant now) {
  using Kind = Submission::Kind;
  const Submission answer = read_sbatch(reply);
  roster_.submitted(token, answer, now);
  if (submitting_ != token) return;  // An earlier daemon's.
  submitting_.reset();
  if (const auto it = roster_.all().find(token); it != roster_.all().end()) it->second.fresh = true;

  if (answer.kind == Kind::accepted) submissions_.reset();
  if (answer.kind == Kind::refused) submit_after_ = now + refusal_pause;
  const bool put_off = answer.kind == Kind::deferred || answer.kind == Kind::unsure;
  if (put_off) submit_after_ = now + submissions_.take();

  const auto found = mailboxes_.find(roster_.mailbox_of(token).value_or(""));
  if (found == mailboxes_.end()) return;
  Mailbox& mailbox = found->second;
  mailbox.accepted |= answer.kind == Kind::accepted;
  mailbox.put_off = put_off ? answer.words : "";
  if (answer.kind == Kind::refused) mailbox.refusal = answer.words;
  // A limit may be one partition's, so the others get their turn.
  if (answer.kind == Kind::deferred) mailbox.turn.first = now;
}

}  // namespace gpuherd::slurm
