#include "replay.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "core/scheduler.hpp"

namespace gpuherd::bench {
namespace {

using namespace core;

class Replay {
 public:
  Replay(const Trace& trace, int cards) : trace_(trace), waits_(trace.size()) {
    for (int index = 0; index < cards; ++index) {
      reading_.cards.push_back(
          {.index = index, .uuid = strfmt("GPU-{}", index), .capacity = 16_GiB, .used = Bytes{}});
    }
  }

  std::vector<Duration> run() {
    for (auto next = trace_.begin(); next != trace_.end() || !ends_.empty(); settle()) {
      elapsed_ = std::min(next == trace_.end() ? Duration::max() : next->submitted,
                          ends_.empty() ? Duration::max() : ends_.begin()->first);
      for (; !ends_.empty() && ends_.begin()->first == elapsed_; ends_.erase(ends_.begin()))
        events_.emplace_back(
            event::Ended{ends_.begin()->second, {.at = Time(elapsed_), .how = Exit{.code = 0}}});
      for (; next != trace_.end() && next->submitted == elapsed_; ++next) submit(*next);
    }
    GPUHERD_CHECK(scheduler_.jobs().empty());
    return waits_;
  }

 private:
  void submit(const TracedJob& job) {
    events_.emplace_back(event::Admitted{.jobs = {{.id = scheduler_.new_job_id(),
                                                   .command = {"train"},
                                                   .request = Request{.needs = {.gpus = job.gpus}},
                                                   .context = context_}}});
  }

  void settle() {
    do {
      for (; !events_.empty(); events_.pop_front()) handle(std::move(events_.front()));
      handle(event::Tick{});
    } while (!events_.empty());
  }

  void handle(Event event) {
    for (const Effect& effect : scheduler_.handle(std::move(event), {Time(elapsed_), Instant(elapsed_)})) {
      if (std::holds_alternative<effect::Read>(effect)) events_.emplace_back(event::Read{reading_});
      if (const auto* start = std::get_if<effect::Start>(&effect)) {
        const auto place = static_cast<std::size_t>(number(start->job.id)) - 1;
        waits_[place] = elapsed_ - trace_[place].submitted;
        ends_.emplace(elapsed_ + trace_[place].length, start->job.id);
      }
    }
  }

  const Trace& trace_;
  std::vector<Duration> waits_;
  Reading reading_{.driver = {DriverState::ok}};
  std::shared_ptr<const Context> context_ = std::make_shared<const Context>(Context{.folder = "/work"});
  // Only an arrival or an end makes room, so there is no need to wake for the readings in between.
  Scheduler scheduler_{{.cpus = 1024, .mem = 1024_GiB, .sample_interval = 24h}};
  Duration elapsed_{};
  std::deque<Event> events_;
  std::multimap<Duration, JobId> ends_;
};

}  // namespace

std::vector<Duration> scheduled_waits(const Trace& trace, int cards) { return Replay(trace, cards).run(); }

std::vector<Duration> first_come_waits(const Trace& trace, int cards) {
  std::vector<Duration> waits;
  std::multimap<Duration, int> ends;
  Duration now{};
  for (int free = cards; const TracedJob& job : trace) {
    now = std::max(now, job.submitted);
    for (; free < job.gpus; ends.erase(ends.begin())) {
      now = std::max(now, ends.begin()->first);
      free += ends.begin()->second;
    }
    free -= job.gpus;
    ends.emplace(now + job.length, job.gpus);
    waits.push_back(now - job.submitted);
  }
  return waits;
}

}  // namespace gpuherd::bench
