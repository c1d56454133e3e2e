#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "core/printers.hpp"
#include "core/scheduler.hpp"
#include "core/sweep_spec.hpp"

namespace gpuherd::core {

/// What its latest attempt has on that card, or null.
const Grant* grant_on(const Job& job, const std::string& uuid);

/// A healthy, empty card whose UUID is `GPU-a` for index 0, `GPU-b` for 1, and so on.
CardReading empty_card(int index, Bytes capacity = 24_GiB);

/// A compute process that gpuherd did not start.
GpuProcess stranger(int pid, Bytes memory, int utilization = 0);

/// The request that `options` make. They must be valid.
Request request_with(const Options& options);

/// A sweep that minimises `loss`, with `options` for each trial.
SweepSpec sweep_with(std::optional<int> trials, const Options& options = {});

/// What a job does by itself: it takes its memory at once, shows its milestones, and ends with a result.
struct Script {
  Bytes memory = 4_GiB;
  int milestones = 100;
  Duration interval = 1s;  ///< Between two of them, with the card to itself.
  int load = 100;
  HostUse host;
};

/// A scheduler with all that surrounds it: a clock, cards, an executor, a store and a tuner, which carry
/// out its effects. Every call returns once nothing more happens without time passing. A job with no script
/// runs until the test ends it. The scheduler's promises are checked throughout; a broken one fails the test.
class World {
 public:
  struct Setup {
    int gpus = 1;
    int cpus = 8;
    Bytes mem = 64_GiB;
    Duration sample_interval = 1s;
  };

  /// The parts that answer the scheduler. Each does so at once, unless it is held.
  enum class Part { driver, executor, store, tuner };

  /// What the tuner was told of a trial: its number and its loss.
  using Lesson = std::pair<int, std::optional<double>>;

  World() : World(Setup{}) {}
  explicit World(const Setup& setup);

  // What users do.
  /// Its name, if it has one, is also that of its program. `client` puts it in the foreground.
  JobId submit(const Options& options = {}, std::string client = {});
  SweepId submit(SweepSpec spec);
  void cancel(JobId id);
  void cancel(SweepId id) { happen(event::CancelSweep{id}); }
  void pause(JobId id) { happen(event::PauseJob{id, true}); }
  void pause(SweepId id) { happen(event::PauseSweep{id, true}); }
  void resume(JobId id) { happen(event::PauseJob{id, false}); }
  void resume(SweepId id);
  void set(JobId id, const Options& options);
  void set(SweepId id, const Options& options);
  void retry(JobId id);

  // What running jobs do.
  /// Nothing holds it to its limit.
  void allocate(JobId id, Bytes on_each_card);
  void work(JobId id, int load) { attempts_.at(id).load = load; }
  void use_host(JobId id, const HostUse& use);
  /// Its later milestones count something else.
  void change_series(JobId id) { ++attempts_.at(id).series; }
  void report(JobId id, double loss);
  void exit(JobId id, int code = 0) { end(id, {.how = Exit{.code = code}}); }
  void exit_with_result(JobId id, double loss);
  void end(JobId id, Outcome outcome);

  // What else happens.
  void happen(Event event);
  void pass(Duration time);
  void hold(Part part) { held_.insert(part); }
  void release(Part part);
  /// Holds the driver, and says that the reading under way has stalled.
  void stall_driver();
  /// A new scheduler takes over from what is stored. No scheduler sees what happens `meanwhile`.
  void restart(const std::function<void()>& meanwhile = {});
  void refuse_next_start(NeverRan why) { refusals_.push_back(std::move(why)); }

  /// The card as it is without our jobs. The scheduler sees a change at its next reading.
  CardReading& card(int index) { return cards_.at(static_cast<std::size_t>(index)); }

  /// How the tuner answers. At first it always has a proposal.
  std::function<Event(const effect::Ask&)> tuner;
  /// The reports that have been passed on to tuners.
  std::vector<effect::Follow> followed;

  /// What a job that starts will do. At first none has a script.
  std::function<std::optional<Script>(const Job&)> script;
  /// The share of its own speed that a job keeps while others work on its card. At first they take turns.
  std::function<double(const Job&, const std::vector<const Job*>& others)> speed;

  // What can be seen.
  [[nodiscard]] Instant now() const { return now_.steady; }
  [[nodiscard]] const Scheduler& scheduler() const { return scheduler_; }
  [[nodiscard]] const Job& job(JobId id) const;
  [[nodiscard]] const Sweep& sweep(SweepId id) const { return sweeps_.at(id); }
  [[nodiscard]] JobState state(JobId id) const { return job(id).state; }
  [[nodiscard]] std::string why(JobId id) const { return message_of(scheduler_.wait_of(id)); }
  /// The indices of the cards of its latest attempt.
  [[nodiscard]] std::vector<int> cards_of(JobId id) const;
  /// The jobs that have processes.
  [[nodiscard]] std::vector<JobId> running() const;
  [[nodiscard]] std::vector<JobId> suspended() const;
  [[nodiscard]] int suspensions() const { return suspensions_; }
  [[nodiscard]] int preemptions() const { return preemptions_; }
  /// The cap's limit on its first card.
  [[nodiscard]] std::optional<Bytes> limit(JobId id) const;
  /// All that the store was told to remember.
  template <typename Kind>
  [[nodiscard]] std::vector<Kind> remembered() const {
    std::vector<Kind> all;
    for (const effect::Remember& told : remembered_) {
      if (const auto* lesson = std::get_if<Kind>(&told.lesson)) all.push_back(*lesson);
    }
    return all;
  }
  [[nodiscard]] std::vector<JobId> trials(SweepId id) const;
  [[nodiscard]] const std::vector<Lesson>& lessons() const { return lessons_; }
  [[nodiscard]] int asks() const { return asks_; }
  [[nodiscard]] int readings() const { return readings_; }

 private:
  struct RunningAttempt {
    Job job;
    std::optional<Limits> limits;
    Bytes memory;
    Bytes peak;
    int load = 0;
    HostUse host;
    bool suspended = false;

    std::optional<Script> script;
    std::int64_t series = 0;
    int milestones = 0;
    double seconds_done = 0;  ///< Of its work, as long as that would take alone.
    double seconds_run = 0;
  };
  /// What a new scheduler finds of an attempt that is not retired.
  struct Record {
    Reports reports;
    std::optional<Outcome> outcome;
  };
  struct Answer {
    Part from;
    std::function<void()> arrive;
  };

  [[nodiscard]] Scheduler::Config config() const;
  [[nodiscard]] double speed_of(const RunningAttempt& attempt) const;
  [[nodiscard]] std::optional<Duration> until_milestone(const RunningAttempt& attempt) const;
  bool show_milestones();
  RunningAttempt* find_attempt(JobId id, int attempt);

  void settle();
  void handle(Event event);
  void answer(Part from, Event event);
  void finish_attempt(JobId id, Outcome outcome);
  void catch_up_with_store();
  void admit(event::Admitted admitted);
  [[nodiscard]] Needs settled(const Needs& needs) const;
  [[nodiscard]] Reading read_cards() const;

  void carry_out(const effect::SaveJob& save);
  void carry_out(const effect::SaveSweep& save);
  void carry_out(const effect::AddTrial& add);
  void carry_out(const effect::Retire& retire);
  void carry_out(const effect::LookUp& wanted);
  void carry_out(const effect::Remember& remember) { remembered_.push_back(remember); }
  void carry_out(const effect::Recall& recall);
  void carry_out(const effect::Start& start);
  void carry_out(const effect::Limit& limit);
  void carry_out(const effect::Suspend& suspend);
  void carry_out(const effect::Stop& stop);
  void carry_out(const effect::Read& read);
  void carry_out(const effect::Ask& ask);
  void carry_out(const effect::Tell& tell);
  void carry_out(const effect::Follow& follow) { followed.push_back(follow); }
  void carry_out(const effect::ChangeSpace& change) { carry_out(effect::SaveSweep{change.sweep}); }
  void carry_out(const effect::Submit& submit);
  void carry_out(const effect::Withdraw& withdraw);
  void carry_out(const effect::Release& release);

  void check_start(const Job& job) const;
  void check_grant(const Job& job, const Grant& grant) const;
  void check_preemption(const Job& victim);
  void check_lists() const;
  void check_live_work() const;
  void check_shared_card(const CardReading& card) const;
  void check_nothing_is_stuck() const;

  Setup setup_;
  std::map<JobId, Job> jobs_;
  Scheduler scheduler_;
  Moment now_{Time(1'000'000h), Instant(1h)};
  std::shared_ptr<const Context> context_ = std::make_shared<const Context>(Context{.folder = "/work"});
  std::deque<Answer> answers_;
  std::set<Part> held_;
  bool down_ = false;

  std::vector<CardReading> cards_;
  Reading last_reading_;  ///< The last that the scheduler was given.
  bool reading_ = false;
  int readings_ = 0;

  std::map<JobId, RunningAttempt> attempts_;
  std::set<std::pair<JobId, int>> begun_;  ///< Every attempt whose command was run.
  std::map<JobId, Record> records_;
  int suspensions_ = 0;
  int preemptions_ = 0;
  std::deque<NeverRan> refusals_;

  std::map<SweepId, Sweep> sweeps_;
  std::vector<effect::Remember> remembered_;

  std::vector<Lesson> lessons_;
  int asks_ = 0;
};

}  // namespace gpuherd::core
