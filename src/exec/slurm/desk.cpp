#include "exec/slurm/desk.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"

namespace gpuherd::exec {
namespace {

namespace effect = core::effect;
using Why = core::event::Returned::Why;

/// A shared file system sends no notices, so it is polled: briskly while things happen.
constexpr Duration brisk_pause = 100ms;
constexpr Duration longest_pause = 1s;
/// The pause grows as this part of the time since the last news,
constexpr int quiet_ratio = 20;
/// and is at least this many times what a round took, so that a slow file system is not kept busy.
constexpr int rest_ratio = 4;
/// The effects of one turn come together, and should share their `scancel`.
constexpr Duration gathering_time = 20ms;

bool is_cancelled(const core::Job& job) {
  return job.interruption && job.interruption->state == core::JobState::cancelled;
}

/// Why no allocation could run the job, if that shows before Slurm is asked.
std::optional<std::string> objection_to(const core::Job& job, Duration kill_grace) {
  const core::Request& request = job.request;
  const std::optional<Duration> lifetime =
      slurm::time_to_ask(request.time, kill_grace, request.slurm.reuse, request.slurm.args);
  if (!request.slurm.reuse || !request.time || !lifetime || *request.time <= *lifetime) return std::nullopt;
  return strfmt("its time of {} is more than the {} that the arguments to sbatch give an allocation",
                duration_text(*request.time), duration_text(*lifetime));
}

}  // namespace

Desk::Desk(Loop& loop, const std::string& state_folder, std::string binary, const Terms& terms,
           Deliver deliver)
    : mailboxes_(state_folder),
      premises_{loop,
                mailboxes_,
                Receipts(state_folder),
                strfmt("gpuherd-{:x}", static_cast<std::uint64_t>(digest_of(state_folder))),
                std::move(binary),
                terms,
                [this] { advance_soon(); }},
      deliver_(std::move(deliver)),
      round_(loop),
      advance_(loop) {}

void Desk::adopt(std::vector<core::Job> jobs) {
  bool complete = true;
  for (core::Job& job : jobs) {
    const core::JobId id = job.id;
    Case& it = take_in(std::move(job));
    post(id, it, /*adopted=*/true);
    complete &= it.unposted == nullptr;
  }
  if (complete) mailboxes_.tidy();
  for (const std::string& token : premises_.receipts.tokens()) {
    // One that no job needs finds no mailbox when it starts, and exits.
    if (std::ranges::none_of(clusters_, [&](auto& it) { return it.second.adopt(token); }))
      premises_.receipts.remove(token);
  }
  for (auto& [key, cluster] : clusters_) cluster.await_earlier_submissions();
  catching_up_ = true;
  round_in({});
}

void Desk::carry_out(const core::Effect& effect) {
  const auto find_with = [&](core::JobId job, const std::string& token) {
    Case* it = find(job);
    return it != nullptr && it->token == token ? it : nullptr;
  };
  match(
      effect,  //
      [&](const effect::Submit& submit) { take_in(submit.job); },
      [&](const effect::Withdraw& withdraw) {
        if (Case* it = find_with(withdraw.job, withdraw.token)) {
          it->withdrawal_wanted = true;
        } else {
          events_.emplace_back(core::event::Returned{withdraw.job, withdraw.token});
        }
      },
      [&](const effect::SaveJob& saved) {
        if (Case* it = find(saved.job.id)) it->cancelled = is_cancelled(saved.job);
      },
      [&](const effect::Stop& stop) {
        if (Case* it = find(stop.job); it != nullptr && stop.attempt > it->ended) it->stop_wanted = true;
      },
      [&](const effect::Release& over) {
        if (find_with(over.job, over.token) != nullptr) release(over.job);
      },
      [](const auto&) {});
  last_news_ = steady_now();
  round_in(gathering_time);
}

Desk::Case* Desk::find(core::JobId job) {
  const auto found = cases_.find(job);
  return found == cases_.end() ? nullptr : &found->second;
}

Desk::Case& Desk::take_in(core::Job job) {
  release(job.id);
  const core::HandOver& hand_over = *job.hand_over;
  Case& it = cases_[job.id];
  it = {.token = hand_over.token,
        .mailbox = hand_over.pool.empty() ? hand_over.token : hand_over.pool,
        .cluster = &cluster_for(*job.context),
        .pool = !hand_over.pool.empty(),
        .begun = job.attempt(),
        .ended = job.attempt() - (job.state == core::JobState::running ? 1 : 0),
        .withdrawal_wanted = hand_over.withdrawing,
        .cancelled = is_cancelled(job)};
  it.unposted = std::make_unique<core::Job>(std::move(job));
  return it;
}

Cluster& Desk::cluster_for(const core::Context& submitter) {
  return clusters_.try_emplace(Cluster::key_of(submitter), premises_).first->second;
}

void Desk::release(core::JobId job) {
  const auto it = cases_.extract(job);
  if (!it) return;
  it.mapped().cluster->planner().forget(job);
  mailboxes_.retire(job);
}

/// What fails is tried again in the next round. An adopted order may be posted already, so it must be
/// followed whatever is to become of it.
void Desk::post(core::JobId job, Case& it, bool adopted) {
  const core::Job& whole = *it.unposted;
  slurm::Planner& planner = it.cluster->planner();
  if (!adopted && it.obstacle.empty()) {
    if (it.withdrawal_wanted) return close(job, it, core::event::Returned{job, it.token}, /*recall=*/false);
    if (planner.is_emptying(it.mailbox)) return;
  }
  if (auto objection = adopted ? std::nullopt : objection_to(whole, premises_.terms.kill_grace))
    return close(job, it, core::event::Returned{job, it.token, Why::refused, *objection}, /*recall=*/false);

  Status posted = it.cluster->open(it.mailbox, whole);
  if (posted) posted = mailboxes_.post(whole, it.token, it.mailbox);
  if (!posted) {
    if (std::exchange(it.obstacle, posted.error().message) != posted.error().message)
      events_.emplace_back(core::event::Pending{.job = job, .token = it.token, .reason = it.obstacle});
    return;
  }
  planner.posted(job, it.mailbox, it.pool, whole.hand_over->at_once);
  if (whole.attempt() >= whole.hand_over->first_attempt) {
    if (const std::optional<slurm::JobNumber> number = parse_integer(whole.hand_over->slurm_job))
      planner.taken(job, *number, steady_now());
    if (whole.state == core::JobState::waiting) planner.requeued(job);
  }
  it.unposted.reset();
}

void Desk::pass_on_requests(core::JobId job, Case& it) {
  if (it.unposted) post(job, it, /*adopted=*/false);
  if (it.closed) return;
  if (it.withdrawal_wanted && it.begun == it.ended && take_back(job, it)) {
    close(job, it, core::event::Returned{job, it.token}, /*recall=*/!it.unposted);
  } else if (it.stop_wanted && it.held && take_back(job, it)) {
    close(job, it, std::move(*it.held), /*recall=*/true);
  } else if (it.stop_wanted && !it.stop_sent) {
    it.cluster->planner().stopping(job, steady_now());
    it.stop_sent = mailboxes_.stop(job).ok();
  }
}

void Desk::round() {
  const Instant began = steady_now();
  for (auto& [job, it] : cases_) {
    if (!it.closed) pass_on_requests(job, it);
  }
  const Instant looked = steady_now();
  Mail mail = mailboxes_.look();
  const Duration took = steady_now() - looked;
  for (Letter& letter : mail.letters) {
    if (!std::holds_alternative<core::Event>(letter.content)) last_news_ = began;
    on(std::move(letter));
  }
  catching_up_ &= mail.more;
  for (auto& [key, cluster] : clusters_) {
    for (const slurm::JobNumber number : mail.departed) cluster.planner().departed(number);
  }
  advance_clusters();

  if (cases_.empty() && std::ranges::all_of(clusters_, [](auto& it) { return it.second.planner().idle(); }))
    return;
  const Duration quiet = std::clamp((began - last_news_) / quiet_ratio, brisk_pause, longest_pause);
  round_in(mail.more ? Duration{} : std::max(quiet, took * rest_ratio));
}

void Desk::advance_clusters() {
  std::optional<std::string> trouble;
  for (auto& [key, cluster] : clusters_) {
    if (catching_up_) break;
    for (const slurm::Step& step : cluster.advance()) on(step);
    if (!trouble) trouble = cluster.planner().roster().trouble();
  }
  if (std::exchange(trouble_, trouble) != trouble)
    events_.emplace_back(core::event::ControllerChanged{trouble});
  if (!events_.empty()) deliver_(std::exchange(events_, {}));
}

/// Without a look at the files, so that one `sbatch` follows another at once.
void Desk::advance_soon() {
  advance_.after({}, [this] { advance_clusters(); });
}

void Desk::round_in(Duration delay) {
  const Instant at = steady_now() + delay;
  if (round_.pending() && round_at_ <= at) return;
  round_at_ = at;
  round_.at(at, [this] { round(); });
}

}  // namespace gpuherd::exec
