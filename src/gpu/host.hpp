#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "gpu/snapshot.hpp"

// The parts of a snapshot that come from the kernel and not from the driver.

namespace gpuherd::gpu {

/// Signs that this machine is meant to have an NVIDIA GPU.
struct Hardware {
  bool device_node = false;
  bool card_on_bus = false;
};

Hardware find_hardware();

struct HostMemory {
  Bytes total;
  Bytes available;
};

/// Zero for what cannot be read.
HostMemory read_host_memory();

/// Finds out who is behind the pids that the driver lists.
class ProcessDirectory {
 public:
  /// Fills in all that the driver does not know of `process`.
  void identify(Process& process);

 private:
  const std::string& account_name(uid_t account);

  std::map<uid_t, std::string> account_names_;  // Each look-up may be a request to a directory server.
};

}  // namespace gpuherd::gpu
