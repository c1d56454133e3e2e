#include "keeper/spawner.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "base/process.hpp"
#include "base/socket.hpp"
#include "keeper/keeper.hpp"
#include "keeper/spare.hpp"
#include "keeper/suspension.hpp"

// The daemon's side. Its first message is the state folder, with the socket on which spares make their
// offers. Each later one is "JOB.ATTEMPT" with the locked record, the job's lease if it has one, and last a
// memfd that holds the order, which can be far larger than a message.

namespace gpuherd::keeper {
namespace {

/// A pidfd of `keeper`, if that process holds the record.
std::optional<Fd> open_keeper(pid_t keeper, const std::string& record_path) {
  // The pidfd comes first. If the pid changes hands after that, a signal goes nowhere.
  Result<Fd> process = open_process(keeper);
  struct stat held{};
  struct stat record{};
  const bool holds = process &&
                     ::stat(strfmt("/proc/{}/fd/{}", keeper, record_descriptor).c_str(), &held) == 0 &&
                     ::stat(record_path.c_str(), &record) == 0 && held.st_dev == record.st_dev &&
                     held.st_ino == record.st_ino;
  return holds ? std::optional(*std::move(process)) : std::nullopt;
}

}  // namespace

bool ask_to_stop(pid_t keeper, const std::string& record_path) {
  const std::optional<Fd> process = open_keeper(keeper, record_path);
  return process && signal_process(*process, SIGTERM);
}

bool ask_to_give_notice(pid_t keeper, const std::string& record_path) {
  const std::optional<Fd> process = open_keeper(keeper, record_path);
  return process && signal_process(*process, SIGUSR1);
}

bool ask_to_suspend(pid_t keeper, const std::string& record_path, bool suspended) {
  const std::optional<Fd> process = open_keeper(keeper, record_path);
  return process && send_suspension_request(*process, suspended);
}

Spawner::Spawner(std::string state_folder)
    : Spawner(std::move(state_folder), [](int channel) { return spawn_role("spawner", channel); }) {}

Spawner::Spawner(std::string state_folder, Launch launch)
    : state_folder_(std::move(state_folder)), launch_(std::move(launch)) {}

Spawner::~Spawner() {
  if (pid_ != 0) reap();
}

Status Spawner::send(const Order& order, const Fd& locked_record, const Fd* lease) {
  const std::string encoded = encode_order(order);
  std::vector fds{locked_record.get()};
  if (lease != nullptr) fds.push_back(lease->get());
  if (offers_ && leaves_keeper_fresh(order) && pass_to_spare(offers_, encoded, fds)) return {};

  const Fd parcel(::memfd_create("gpuherd-order", MFD_CLOEXEC));
  if (!parcel) return os_failure("cannot make room for a keeper's order");
  GPUHERD_TRY(write_all(parcel.get(), encoded));
  fds.push_back(parcel.get());
  const auto post = [&]() -> Status {
    if (!channel_) GPUHERD_TRY(start());
    const Status sent = send_message(channel_.get(), to_string(order.key), fds);
    if (sent) return {};
    const int code = sent.error().system_code;
    if (code == EPIPE || code == ECONNRESET) reap();
    return system_failure("cannot hand the job to the spawner", code);
  };
  const bool was_running = pid_ != 0;
  const Status posted = post();
  return !posted && was_running && pid_ == 0 ? post() : posted;
}

Status Spawner::start() {
  auto [ours, theirs] = GPUHERD_TRY(socket_pair(SOCK_SEQPACKET | SOCK_NONBLOCK));
  auto [offers, for_spares] = GPUHERD_TRY(socket_pair(SOCK_SEQPACKET | SOCK_NONBLOCK));
  GPUHERD_TRY(send_message(ours.get(), state_folder_, std::array{for_spares.get()}));
  for_spares.reset();
  pid_ = GPUHERD_TRY(launch_(theirs.get()));
  channel_ = std::move(ours);
  offers_ = std::move(offers);
  return {};
}

/// The wait is short: the spawner exits when either end of the channel is closed.
void Spawner::reap() {
  channel_.reset();
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  pid_ = 0;
}

}  // namespace gpuherd::keeper
