#include "base/kernel.hpp"

#include <unistd.h>

#include "base/process.hpp"

namespace gpuherd {

Status require_kernel() {
  const Result<Fd> self = open_process(::getpid());
  if (self ? signal_process(*self, 0) : self.error().system_code == EMFILE) return {};
  return failure(
      "this kernel refuses pidfd, without which a job's processes cannot be ended safely; use Linux 5.3 or "
      "later, and in a container allow pidfd_open and pidfd_send_signal");
}

}  // namespace gpuherd
