#include "keeper/keeper.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <string>
#include <utility>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "keeper/clean_up.hpp"
#include "keeper/client_link.hpp"
#include "keeper/recorder.hpp"
#include "keeper/supervisor.hpp"
#include "keeper/waiting.hpp"

namespace gpuherd::keeper {
namespace {

/// With every signal blocked, only SIGKILL ends a keeper, and a SIGTERM waits until it is read.
void stand_apart() {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  name_process("gpuherd-keeper");
  ::setsid();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Status write_afresh(const std::string& path, const std::string& content) {
  GPUHERD_TRY(make_folders(path.substr(0, path.rfind('/'))));
  // An earlier attempt may have left it read-only, or as a link.
  ::unlink(path.c_str());
  return write_file(path, content);
}

Result<Equipment> equip(const Order& order, const Spool& spool) {
  const std::string folder = spool.job_folder(order.key.job);
  GPUHERD_TRY(make_folders(folder));
  if (!order.nni_metrics.empty()) GPUHERD_TRY(write_afresh(folder + '/' + order.nni_metrics, ""));
  for (const auto& [name, content] : order.files) GPUHERD_TRY(write_afresh(folder + '/' + name, content));

  Equipment equipment;
  equipment.log = GPUHERD_TRY(open_file(spool.log(order.key), O_RDWR | O_APPEND | O_CREAT | O_TRUNC));
  equipment.no_input = GPUHERD_TRY(open_file("/dev/null", O_RDONLY));
  equipment.signals = GPUHERD_TRY(open_signals(signal_set({SIGCHLD, SIGTERM})));
  return equipment;
}

}  // namespace

void run_keeper(const Order& order, const Spool& spool, Fd locked_record) {
  stand_apart();
  Recorder recorder(std::move(locked_record), spool, order.key);
  if (order.clean_up_only) return clean_up(order, spool, recorder);

  // All this comes before Started, so that a keeper that dies here leaves a job that simply never ran.
  Result<Equipment> equipment = equip(order, spool);
  if (!equipment) return recorder.close_unstarted(Aborted{equipment.error().message});
  if (!order.client.empty()) {
    equipment->client = ClientLink::connect(order.client, equipment->log.get());
    if (!equipment->client) return recorder.close_unstarted(Stopping{StopCause::client_lost});
  }
  const Status started = recorder.write_now(Started{wall_now(), ::getpid()});
  if (!started) return recorder.close_unstarted(Aborted{started.error().message});

  Supervisor(order, spool, recorder, *std::move(equipment)).run();
}

}  // namespace gpuherd::keeper
