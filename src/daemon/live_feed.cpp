#include "daemon/live_feed.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "daemon/overview.hpp"
#include "daemon/sideline.hpp"

namespace gpuherd::daemon {
namespace {

constexpr Duration usual_gap = 1s;
constexpr Duration least_gap = 400ms;

}  // namespace

void LiveFeed::subscribe(const Services& services, std::shared_ptr<HttpStream> stream) {
  services_ = &services;
  watchers_.push_back({std::move(stream)});
  has_news_ = true;
  schedule();
}

void LiveFeed::hurry() {
  if (!std::exchange(has_news_, true)) schedule();
}

void LiveFeed::schedule() {
  if (is_busy_) return;
  std::erase_if(watchers_, [](const Watcher& watcher) { return !watcher.stream->is_open(); });
  if (watchers_.empty()) return timer_.cancel();
  timer_.at(last_frame_ + (has_news_ ? least_gap : usual_gap), [this] { broadcast(); });
}

Task<api::Frames::Pair> LiveFeed::next_frames() {
  Call call(*services_);
  Json overview = co_await gather_overview(call);
  const bool with_whole = !std::ranges::all_of(watchers_, &Watcher::is_current);
  co_return co_await services_->sidelines.glances.run(
      [&] { return frames_.next(std::move(overview), with_whole); });
}

Detached LiveFeed::broadcast() {
  is_busy_ = true;
  has_news_ = false;
  last_frame_ = steady_now();
  try {
    const api::Frames::Pair frames = co_await next_frames();
    for (Watcher& watcher : watchers_) {
      const std::string& frame = watcher.is_current ? frames.changes : frames.whole;
      // One that has not taken the last frame misses this one, and starts afresh when it has.
      watcher.is_current = !frame.empty() && watcher.stream->backlog() == 0;
      if (watcher.is_current) watcher.stream->send(server_sent_event("overview", frame));
    }
  } catch (const Refusal&) {
    for (const Watcher& watcher : std::exchange(watchers_, {})) watcher.stream->finish();
  }
  is_busy_ = false;
  schedule();
}

}  // namespace gpuherd::daemon
