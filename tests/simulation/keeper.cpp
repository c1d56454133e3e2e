#include "simulation/keeper.hpp"

#include <sys/file.h>

#include <csignal>

#include "base/files.hpp"
#include "base/text.hpp"
#include "keeper/bell.hpp"
#include "keeper/record_format.hpp"
#include "simulation/disk.hpp"
#include "simulation/host.hpp"

namespace gpuherd::simulation {

using Vice = Program::Vice;

Keeper::Keeper(Run& run, int pid, Fd record, Fd lease, bool clean_up_only, Action on_begin, Action on_end)
    : run_(run),
      pid_(pid),
      spool_(Host::get().state()),
      record_(std::move(record)),
      lease_(std::move(lease)),
      on_begin_(std::move(on_begin)),
      on_end_(std::move(on_end)) {
  ++run_.keepers;
  next_.after(dice().delay(5ms), [this, clean_up_only] { clean_up_only ? clean_up() : begin(); });
}

void Keeper::begin() {
  const keeper::Order& order = run_.order;
  if (dice().one_in(50)) {
    note("the keeper of {} cannot set up", order.key);
    count("keepers that cannot set up");
    append(keeper::Aborted{"cannot fork"});
    return close({});
  }
  GPUHERD_CHECK(make_folders(spool_.shelf(order.key.job)).ok());
  append(keeper::Started{agenda().wall(), pid_});
  const Program& program = *std::ranges::find(programs, order.command.at(0), &Program::name);
  if (program.vice == Vice::missing) {
    append(keeper::NotStarted{"there is no such command", 127});
    return close({});
  }

  note("{} begins to run {}", order.key, program.name);
  on_begin_();
  began_ = true;
  run_.began_at = agenda().now();
  run_.processes =
      std::make_unique<Training>(program, order, order.cap_file.empty() ? "" : spool_.cap_file(order.key));
  if (sabotaged(Sabotage::told_secret)) append(keeper::Note{join(order.environment, " ")});
  if (order.time_limit) deadline_.after(*order.time_limit, [this] { stop(keeper::StopCause::timeout); });
  work();
}

void Keeper::work() {
  next_.after(run_.processes->step_time(), [this] { step(); });
}

void Keeper::step() {
  Training& training = *run_.processes;
  const std::optional<Training::End> end = training.step();
  if (training.program().vice != Vice::no_result && training.steps_done() > 0) {
    run_.last_loss = training.loss();
    append(output::Report{.values = {{"loss", training.loss()}}, .step = training.steps_done()});
  }
  if (run_.order.paced) append(output::Milestone{.count = training.steps_done(), .at = agenda().wall()});
  if (end) return exit(*end);
  ring();
  work();
}

void Keeper::stop(keeper::StopCause cause) {
  if (!is_at_work()) return;
  note("{} is stopped", run_.order.key);
  run_.stopped = true;
  run_.stopped_on_full_disk = Disk::get().full;
  append(keeper::Stopping{cause});
  const bool obeys = run_.processes->program().vice != Vice::ignores_sigterm;
  next_.after(obeys ? dice().delay(20ms) : run_.order.kill_grace,
              [this, obeys] { exit({.signal = obeys ? SIGTERM : SIGKILL}); });
}

void Keeper::give_notice() {
  if (!is_at_work() || std::exchange(run_.warned, true)) return;
  append(keeper::Warned{keeper::StopCause::asked});
  set_suspended(false);
  deadline_.after(run_.order.warn_ahead, [this] { stop(keeper::StopCause::asked); });
}

void Keeper::set_suspended(bool suspended) {
  if (!is_at_work() || (suspended && run_.warned) || std::exchange(suspended_, suspended) == suspended)
    return;
  note("{} {}", run_.order.key, suspended ? "is suspended" : "goes on");
  run_.processes->set_suspended(suspended);
  if (!suspended) return work();
  count("suspensions");
  next_.cancel();
}

void Keeper::hear_daemon_die() {
  set_suspended(false);
  if (sabotaged(Sabotage::lost_locks)) ::flock(record_.get(), LOCK_UN);
}

void Keeper::exit(const Training::End& end) {
  note("{} exits with {} {}", run_.order.key, end.code ? "status" : "signal",
       end.code.value_or(end.signal.value_or(0)));
  append(*(run_.exit = {agenda().wall(), end.code, end.signal}));
  const bool leaves_child = run_.processes->program().vice == Vice::leaves_child;
  keeper::Clean clean{.leftovers = leaves_child ? 1 : 0,
                      .telling_line = end.last_line,
                      .met_gpu_oom = end.out_of_gpu_memory,
                      .killed_for_ram = end.killed_for_ram};
  if (end.out_of_gpu_memory) clean.complaint = {output::Complaint::Kind::gpu_memory, end.last_line};
  if (leaves_child && sabotaged(Sabotage::early_clean)) return close(clean);
  next_.after(leaves_child ? dice().up_to(run_.order.kill_grace) : dice().delay(1ms), [this, clean] {
    run_.processes.reset();
    close(clean);
  });
}

void Keeper::clean_up() {
  note("a new keeper cleans up after {}", run_.order.key);
  count("clean-ups");
  run_.processes.reset();
  const std::string text = *read_file(spool_.live_record(run_.order.key), keeper::max_entry_bytes);
  if (!text.ends_with('\n')) GPUHERD_CHECK(write_all(record_.get(), keeper::torn_line_ending).ok());
  close({});
}

void Keeper::close(keeper::Clean clean) {
  clean.at = agenda().wall();
  append(clean);
  record_.reset();
  ring();
  std::exchange(on_end_, nullptr)();
}

void Keeper::append(const keeper::Entry& entry) const {
  GPUHERD_CHECK(write_all(record_.get(), keeper::entry_line(entry)).ok());
}

void Keeper::ring() const {
  if (!dice().one_in(20)) keeper::ring(spool_.bell(), run_.order.key);
}

}  // namespace gpuherd::simulation
