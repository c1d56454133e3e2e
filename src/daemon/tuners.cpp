#include "daemon/tuners.hpp"

#include <atomic>
#include <filesystem>
#include <thread>

#include "base/json.hpp"
#include "core/study.hpp"
#include "core/sweep_spec.hpp"
#include "exec/curves.hpp"

namespace gpuherd::daemon {
namespace {

using namespace core;

/// The results of the sweeps that `sweep` starts from, oldest first. Those that came after it was submitted
/// are left out, so that it goes on after a restart as it would have.
std::vector<Job> inheritance(store::Store& store, const Sweep& sweep) {
  const std::optional<Sweep> earlier =
      sweep.spec->warm_start ? store.sweep(*sweep.spec->warm_start) : std::nullopt;
  if (!earlier) return {};
  std::vector<Job> trials = inheritance(store, *earlier);
  for (Job& trial : store.trials(earlier->id)) {
    if (trial.ended_at && trial.ended_at <= sweep.submitted_at) trials.push_back(std::move(trial));
  }
  return trials;
}

/// Scripts written for NNI make the folder themselves, and some take one that exists for a checkpoint.
/// If it cannot be made, the trial's own error says why.
void make_checkpoint_folder(const SweepSpec& spec, const event::Proposed& trial) {
  if (spec.search.method != search::Method::pbt || spec.dialect == Dialect::nni) return;
  std::error_code ignored;
  std::filesystem::create_directories(Json::parse(trial.params).value("save_checkpoint_dir", ""), ignored);
}

}  // namespace

struct Tuners::Tuner {
  std::vector<Job> inherited;  ///< These two are filled before the thread starts, and emptied by it.
  std::vector<Job> trials;
  WorkQueue<Step> steps;
  std::atomic<bool> closed = false;
  std::thread thread;

  void close() {
    closed = true;
    steps.close();
  }
};

Tuners::Tuners(Loop& loop, store::Worker& store, keeper::Spool spool, std::function<void(Event)> sink)
    : loop_(loop), store_(store), spool_(std::move(spool)), sink_(std::move(sink)) {}

Tuners::~Tuners() {
  for (const auto& [sweep, tuner] : open_) tuner->close();
  for (const auto& tuner : working_) tuner->thread.join();
}

void Tuners::ask(const Sweep& sweep, int number) {
  hand_over(sweep, [number, spec = sweep.spec, room = sweep.room](Study& study) {
    Event answer = study.ask(number, room);
    if (const auto* trial = std::get_if<event::Proposed>(&answer)) make_checkpoint_folder(*spec, *trial);
    return answer;
  });
}

void Tuners::tell(const Sweep& sweep, Job trial) {
  hand_over(sweep, [trial = std::move(trial)](Study& study) { return study.tell(trial); });
}

void Tuners::follow(const Sweep& sweep, effect::Follow reports) {
  hand_over(sweep, [reports = std::move(reports)](Study& study) { return study.follow(reports); });
}

void Tuners::change_space(const Sweep& sweep) {
  hand_over(sweep, [spec = sweep.spec](Study& study) { return study.change_space(*spec), std::nullopt; });
}

void Tuners::close(SweepId sweep) {
  if (const auto tuner = open_.extract(sweep)) tuner.mapped()->close();
}

void Tuners::hand_over(const Sweep& sweep, Step step) {
  std::shared_ptr<Tuner>& tuner = open_[sweep.id];
  if (!tuner) load(sweep, tuner = std::make_shared<Tuner>());
  tuner->steps.push(std::move(step));
}

void Tuners::load(const Sweep& sweep, const std::shared_ptr<Tuner>& tuner) {
  const auto read = [sweep, tuner](store::Store& store) {
    tuner->inherited = inheritance(store, sweep);
    tuner->trials = store.trials(sweep.id);
    return Status();
  };
  store_.read(read, [this, sweep, tuner](const Status& status) {
    if (tuner->closed) return;
    if (!status) return sink_(event::TunerFailed{sweep.id, status.error().message});
    try {
      tuner->thread = std::thread([this, sweep, tuner] {
        work(sweep, tuner);
        loop_.post([this, tuner] { tuner->thread.join(), working_.erase(tuner); });
      });
      working_.insert(tuner);
    } catch (const std::system_error& error) {
      sink_(event::TunerFailed{sweep.id, strfmt("its thread could not start: {}", error.what())});
    }
  });
}

/// The body of a tuner's thread.
void Tuners::work(const Sweep& sweep, const std::shared_ptr<Tuner>& tuner) {
  const auto answer = [&](Event event) {
    loop_.post([this, tuner, event = std::move(event)] {
      if (!tuner->closed) sink_(event);
    });
  };
  try {
    Study study(sweep, spool_.sweep_folder(number(sweep.id)));
    for (Job& trial : std::exchange(tuner->inherited, {})) study.inherit(std::move(trial));
    for (const Job& trial : std::exchange(tuner->trials, {})) {
      if (!tuner->closed) study.recall(trial, exec::stored_curve(spool_, trial));
    }
    while (const auto steps = tuner->steps.take()) {
      for (const Step& step : *steps) {
        if (tuner->closed) return;
        if (std::optional<Event> event = step(study)) answer(std::move(*event));
      }
    }
  } catch (const std::exception& error) {
    answer(event::TunerFailed{sweep.id, error.what()});
  }
}

}  // namespace gpuherd::daemon
