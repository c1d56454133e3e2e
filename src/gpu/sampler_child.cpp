#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/fd.hpp"
#include "base/process.hpp"
#include "gpu/reader.hpp"
#include "gpu/sampler.hpp"
#include "gpu/wire.hpp"

namespace gpuherd::gpu {
namespace {

/// False once the daemon has gone, even if it left a request behind. That covers a daemon that died
/// before the parent-death signal was set.
bool await_request() {
  pollfd channel{.fd = role_channel, .events = POLLIN};
  char request = 0;
  return TEMP_FAILURE_RETRY(::poll(&channel, 1, -1)) == 1 && channel.revents == POLLIN &&
         ::recv(role_channel, &request, 1, 0) == 1;
}

}  // namespace

int run_sampler() {
  name_process("gpuherd-sampler");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::fcntl(role_channel, F_SETFD, FD_CLOEXEC);  // NVML may run nvidia-modprobe.

  Reader reader;
  while (await_request()) {
    if (!write_all(role_channel, encode(reader.read(steady_now())))) break;
  }
  return 0;
}

}  // namespace gpuherd::gpu
