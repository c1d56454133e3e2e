#include "keeper/supervisor.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/overloaded.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {
namespace {

/// Helpers such as `tee` end by themselves just after the main process, and should get to flush.
constexpr Duration leftover_patience = 100ms;

/// A flood takes longer to scan than to write, and whoever stops a job is waiting for its GPU.
constexpr Duration max_drain_after_stop = 2s;

Exited exit_of(int status) {
  if (WIFEXITED(status)) return {.at = wall_now(), .code = WEXITSTATUS(status)};
  return {.at = wall_now(), .signal = WTERMSIG(status)};
}

}  // namespace

Supervisor::Supervisor(const Order& order, const Spool& spool, Recorder& recorder, Equipment equipment)
    : order_(order),
      recorder_(recorder),
      equipment_(std::move(equipment)),
      harvest_(order, spool, equipment_.log.get(), recorder) {}

void Supervisor::run() {
  if (const std::optional<JobStreams> streams = await_streams()) start(*streams);
  watch_processes();
  if (client_) client_->on_job_over();
  drain_output();
  clean_.at = wall_now();
  recorder_.add(clean_);
  recorder_.close();
  // Only now, so that a pager left open does not hold the GPU.
  see_client_off();
}

std::optional<JobStreams> Supervisor::await_streams() {
  if (!client_) return JobStreams{{equipment_.no_input.get(), equipment_.log.get(), equipment_.log.get()}};

  // This can take long: the client may have been suspended while the job waited for its turn.
  while (!client_->streams() && !stop_cause_) attend(Instant::max());
  if (stop_cause_) {
    recorder_.add(Stopping{*stop_cause_});
    return std::nullopt;
  }
  const Result<JobStreams>& streams = *client_->streams();
  if (streams) return *streams;
  recorder_.add(Aborted{streams.error().message});
  return std::nullopt;
}

void Supervisor::start(const JobStreams& streams) {
  match(
      launch(order_, streams),
      [&](pid_t main) {
        main_ = main;
        has_children_ = true;
        if (order_.time_limit) time_limit_ = steady_now() + std::min(*order_.time_limit, max_duration);
        if (client_) client_->on_job_started(main);
      },
      [&](const auto& failure) { recorder_.add(failure); });
}

void Supervisor::watch_processes() {
  while (has_children_) {
    const Instant now = steady_now();
    const Instant next_deadline = keep_deadlines(now);
    const Instant next_look = harvest_.look(now);
    attend(std::min({next_deadline, next_look, recorder_.publish(now)}));
  }
}

void Supervisor::drain_output() {
  const Instant began = steady_now();
  for (Instant now = began; const std::optional<Instant> again = harvest_.drain(now); now = steady_now()) {
    if (now - began > max_drain_after_stop && stop_cause_) harvest_.skip_backlog();
    attend(*again);
  }
  harvest_.finish(clean_);
}

void Supervisor::see_client_off() {
  while (client_ && !client_->finished()) attend(Instant::max());
}

/// Does what is due, and returns when the next thing is.
Instant Supervisor::keep_deadlines(Instant now) {
  if (now >= time_limit_) {
    time_limit_ = Instant::max();
    stop(StopCause::timeout);
  }
  if (now >= leftovers_due_ && !ending_) {
    ending_.emplace(list_descendants, order_.kill_grace);
    note_leftovers(ending_->asked(), clean_);
  }
  return ending_ ? ending_->press(now) : std::min(time_limit_, leftovers_due_);
}

/// Waits for something to happen, and deals with it.
void Supervisor::attend(Instant deadline) {
  std::vector<pollfd> watched{{equipment_.signals.get(), POLLIN}};
  if (client_) deadline = std::min(deadline, client_->watch(watched));
  poll_until(watched, deadline);

  if (watched.front().revents != 0) {
    const std::optional<int> signal = take_signal(equipment_.signals);
    // Also before a stop, so that a job that has just ended by itself keeps its own result.
    reap();
    if (signal == SIGTERM) stop(StopCause::asked);
  }
  if (client_) {
    client_->serve(std::span(watched).subspan(1));
    if (client_->lost() && (main_ != 0 || !client_->streams())) stop(StopCause::client_lost);
  }
}

/// As a subreaper we inherit every orphan, so with no child left there is no descendant either.
void Supervisor::reap() {
  const int changes = client_ ? WUNTRACED | WCONTINUED : 0;
  int status = 0;
  pid_t child = 0;
  while ((child = ::waitpid(-1, &status, WNOHANG | __WALL | changes)) > 0) {
    if (child == main_) on_main_changed(status);
  }
  has_children_ = child == 0;
}

void Supervisor::on_main_changed(int status) {
  if (client_) client_->on_main_changed(status);
  if (!WIFEXITED(status) && !WIFSIGNALED(status)) return;
  main_ = 0;
  time_limit_ = Instant::max();
  leftovers_due_ = steady_now() + leftover_patience;
  recorder_.add(exit_of(status));
}

void Supervisor::stop(StopCause cause) {
  if (stop_cause_) return;
  stop_cause_ = cause;
  if (main_ == 0) return;
  recorder_.add(Stopping{cause});
  recorder_.flush();
  ending_.emplace(list_descendants, order_.kill_grace);
}

}  // namespace gpuherd::keeper
