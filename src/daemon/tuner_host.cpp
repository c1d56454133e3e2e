#include "daemon/tuner_host.hpp"

#include <algorithm>
#include <csignal>

#include "base/files.hpp"
#include "base/json.hpp"
#include "core/sweep_spec.hpp"
#include "keeper/environment.hpp"
#include "keeper/errand.hpp"
#include "python/package.hpp"

namespace gpuherd::daemon {
namespace {

using namespace core;

/// For a tuner to save its checkpoint.
constexpr Duration time_to_exit = 5s;
constexpr Duration tuner_grace = 1s;

}  // namespace

TunerHosts::~TunerHosts() {
  for (const auto& [supervisor, host] : hosts_) ::kill(supervisor, SIGTERM);
  for (const auto& [supervisor, host] : hosts_) (void)keeper::finish_errand(supervisor, host.channel->fd());
}

void TunerHosts::start(const Sweep& sweep) {
  if (std::ranges::any_of(hosts_, [&](const auto& entry) { return entry.second.sweep == sweep.id; })) return;
  if (const Status launched = launch(sweep); !launched)
    sink_(event::TunerFailed{sweep.id, launched.error().message});
}

Status TunerHosts::launch(const Sweep& sweep) {
  const std::string folder = keeper::Spool(home_.state).sweep_folder(number(sweep.id));
  GPUHERD_TRY(make_folders(folder));
  const std::string package = GPUHERD_TRY(python::unpack(home_.state));
  const Context& context = *sweep.context;
  keeper::Order order{.mark = random_mark(),
                      .command = {sweep.spec->tuner->python, package + "/_shims/nni_tuner.py"},
                      .environment = context.environment,
                      .folder = context.working_folder(),
                      .umask = static_cast<mode_t>(context.umask),
                      .kill_grace = tuner_grace};
  // It was given no card.
  keeper::Environment(order.environment).set("CUDA_VISIBLE_DEVICES", "");

  const Json brief{{"socket", os_string_json(home_.socket())},
                   {"sweep", to_string(sweep.id)},
                   {"folder", os_string_json(folder)}};
  keeper::Errand errand = GPUHERD_TRY(keeper::start_errand(order, json_text(brief) + '\n'));
  Host& host = hosts_.try_emplace(errand.supervisor, loop_).first->second;
  host.sweep = sweep.id;
  host.channel.emplace(loop_, std::move(errand.channel),
                       [this, supervisor = errand.supervisor] { collect(supervisor); });
  return {};
}

void TunerHosts::release(SweepId sweep) {
  for (auto& [supervisor, host] : hosts_) {
    if (host.sweep != sweep) continue;
    host.sweep.reset();
    host.deadline.after(time_to_exit, [pid = supervisor] { ::kill(pid, SIGTERM); });
  }
}

void TunerHosts::collect(pid_t supervisor) {
  const auto ended = hosts_.extract(supervisor);
  const Host& host = ended.mapped();
  const Status outcome = keeper::finish_errand(supervisor, host.channel->fd());
  if (host.sweep)
    sink_(event::TunerFailed{*host.sweep,
                             outcome ? "it exited before the sweep's end" : outcome.error().message});
}

}  // namespace gpuherd::daemon
