#include "simulation/keepers.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "keeper/environment.hpp"
#include "keeper/spawner.hpp"
#include "simulation/cards.hpp"
#include "simulation/host.hpp"

namespace gpuherd::simulation {
namespace {

/// The kernel has written out whatever is older than this.
constexpr Duration writeback_time = 30s;

void tear(std::string& record, Run& run) {
  const std::size_t start = record.find('\n', record.find(R"("started")"));
  const bool start_is_safe = run.began_at && agenda().now() - *run.began_at > writeback_time;
  const std::size_t safe = start_is_safe && start != std::string::npos ? start + 1 : 0;
  record.resize(safe + static_cast<std::size_t>(dice().below(record.size() - safe + 1)));
  run.harmed = run.record_torn = true;
  run.start_forgotten |= record.size() <= start;
}

}  // namespace

Run& Keepers::new_run(const keeper::Order& order) {
  Run& run = runs_.emplace_back(Run{.order = order});
  latest_[order.key] = &run;
  const std::string record = keeper::Spool(Host::get().state()).live_record(order.key);
  run.grants = std::get<keeper::Placed>(keeper::RecordReader(record).read_more()->at(0)).gpus;
  if (sabotaged(Sabotage::no_cards))
    keeper::Environment(run.order.environment).set("CUDA_VISIBLE_DEVICES", "");
  note("the spawner gets the order for {}", order.key);
  on_order(run);
  return run;
}

void Keepers::spawn(const keeper::Order& order, const Fd& record, const Fd* lease) {
  Run& run = order.clean_up_only ? *latest_.at(order.key) : new_run(order);
  if (order.clean_up_only) on_clean_up(run);
  if (std::ranges::count(active_, &run) == 0) active_.push_back(&run);
  for (int copies = sabotaged(Sabotage::double_order) ? 2 : 1; copies > 0; --copies) {
    const int pid = Cards::get().new_pid();
    keepers_.try_emplace(
        pid, run, pid, Fd(::dup(record.get())), lease != nullptr ? Fd(::dup(lease->get())) : Fd(),
        order.clean_up_only, [this, &run] { on_begin(run); },
        [this, pid, &run] {
          keepers_.erase(pid);
          on_end(run);
        });
  }
}

Keeper* Keepers::find(int pid) {
  const auto found = keepers_.find(pid);
  return found == keepers_.end() ? nullptr : &found->second;
}

const std::vector<Run*>& Keepers::active() {
  std::erase_if(active_, [](const Run* run) { return !run->is_active(); });
  return active_;
}

const Run* Keepers::run(keeper::AttemptKey key) const {
  const auto found = latest_.find(key);
  return found == latest_.end() ? nullptr : found->second;
}

void Keepers::kill_one() {
  if (keepers_.empty()) return;
  const auto& [pid, victim] = dice().any_of(keepers_);
  note("the keeper of {} is killed", victim.run().order.key);
  count("keepers killed");
  victim.run().harmed = true;
  keepers_.erase(int{pid});
}

void Keepers::hear_daemon_die() {
  for (auto& [pid, each] : keepers_) each.hear_daemon_die();
}

void Keepers::reboot(bool power_cut) {
  for (Run* run : active()) {
    run->harmed = true;
    run->processes.reset();
  }
  keepers_.clear();

  // This process cannot change its own boot's id, so the records are given another.
  const keeper::Spool spool(Host::get().state());
  for (const keeper::AttemptKey key : *spool.live()) {
    std::string record = *read_file(spool.live_record(key), keeper::max_entry_bytes);
    if (const std::size_t at = record.find(boot_id()); at != std::string::npos) record[at] = '~';
    if (power_cut && latest_.contains(key) && dice().one_in(2)) tear(record, *latest_.at(key));
    GPUHERD_CHECK(write_file(spool.live_record(key), record).ok());
  }
}

}  // namespace gpuherd::simulation

namespace gpuherd::keeper {
namespace {

bool signal_keeper(pid_t pid, const std::function<void(simulation::Keeper&)>& effect) {
  simulation::Host& host = simulation::Host::get();
  simulation::Keeper* keeper = simulation::Keepers::get().find(pid);
  if (!host.daemon_survives("at a signal", 20) || keeper == nullptr) return false;
  effect(*keeper);
  return host.daemon_survives("at a signal", 20);
}

}  // namespace

bool ask_to_stop(pid_t keeper, const std::string& /*record_path*/) {
  return signal_keeper(keeper, [](simulation::Keeper& it) { it.stop(StopCause::asked); });
}

bool ask_to_give_notice(pid_t keeper, const std::string& /*record_path*/) {
  return signal_keeper(keeper, [](simulation::Keeper& it) { it.give_notice(); });
}

bool ask_to_suspend(pid_t keeper, const std::string& /*record_path*/, bool suspended) {
  return signal_keeper(keeper, [&](simulation::Keeper& it) { it.set_suspended(suspended); });
}

Spawner::Spawner(std::string state_folder) : state_folder_(std::move(state_folder)) {}
Spawner::~Spawner() = default;

Status Spawner::send(const Order& order, const Fd& locked_record, const Fd* lease) {
  simulation::Host& host = simulation::Host::get();
  if (!host.daemon_survives("at a start", 30)) return {};
  if (simulation::dice().one_in(60)) {
    simulation::note("the spawner refuses the order for {}", order.key);
    simulation::count("orders refused");
    return system_failure("cannot hand the job to the spawner", EAGAIN);
  }
  simulation::Keepers::get().spawn(order, locked_record, lease);
  host.daemon_survives("at a start", 20);
  return {};
}

}  // namespace gpuherd::keeper
