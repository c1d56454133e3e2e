#include "daemon/tuners.hpp"

#include "core/results.hpp"
#include "core/sweep_spec.hpp"
#include "search/sampler.hpp"

namespace gpuherd::daemon {

using namespace core;

struct Tuners::Tuner {
  std::unique_ptr<search::Sampler> sampler;  ///< Only the thread touches it.
  bool loaded = false;
  std::vector<std::function<void()>> early;  ///< Steps that came while its trials were being read.
};

Tuners::Tuners(Loop& loop, store::Worker& store, std::function<void(Event)> sink)
    : loop_(loop), store_(store), sink_(std::move(sink)), thread_([this] {
        while (const auto steps = steps_.take()) {
          for (const auto& step : *steps) step();
        }
      }) {}

Tuners::~Tuners() {
  steps_.close();
  thread_.join();
}

void Tuners::ask(const Sweep& sweep, int number) {
  std::shared_ptr<Tuner>& tuner = tuners_[sweep.id];
  if (!tuner) load(sweep, tuner = std::make_shared<Tuner>());
  hand_over(*tuner, [this, tuner, id = sweep.id, number] {
    const search::Answer said = tuner->sampler->ask(number);
    const auto* proposal = std::get_if<search::Proposal>(&said);
    Event event =
        proposal ? Event(event::Proposed{id, proposal->params, proposal->memo}) : event::Exhausted{id};
    loop_.post([this, id, tuner, event = std::move(event)] { answer(id, tuner, event); });
  });
}

void Tuners::tell(const effect::Tell& result) {
  const auto open = tuners_.find(result.trial.trial->sweep);
  if (open == tuners_.end()) return;
  hand_over(*open->second, [tuner = open->second, result] {
    tuner->sampler->tell(result.trial.trial->number, feedback_of(result.trial));
  });
}

void Tuners::load(const Sweep& sweep, const std::shared_ptr<Tuner>& tuner) {
  const auto trials = std::make_shared<std::vector<Job>>();
  const auto rebuild = [tuner, trials, spec = sweep.spec] {
    tuner->sampler = search::make_sampler(spec->search);
    for (const Job& job : *trials) {
      tuner->sampler->recall(job.trial->number, {job.trial->params, job.trial->memo});
      if (has_ended(job.state) && !job.trial->interrupted)
        tuner->sampler->tell(job.trial->number, feedback_of(job));
    }
  };
  store_.read([trials, id = sweep.id](store::Store& store) { return *trials = store.trials(id), Status(); },
              [this, tuner, rebuild, id = sweep.id](const Status& read) {
                auto early = std::exchange(tuner->early, {});
                if (!read) return answer(id, tuner, event::TunerFailed{id, read.error().message});
                tuner->loaded = true;
                steps_.push(rebuild);
                for (auto& step : early) steps_.push(std::move(step));
              });
}

void Tuners::hand_over(Tuner& tuner, std::function<void()> step) {
  if (tuner.loaded) return steps_.push(std::move(step));
  tuner.early.push_back(std::move(step));
}

void Tuners::answer(SweepId sweep, const std::shared_ptr<Tuner>& from, Event event) {
  const auto open = tuners_.find(sweep);
  if (open != tuners_.end() && open->second == from) sink_(std::move(event));
}

}  // namespace gpuherd::daemon
