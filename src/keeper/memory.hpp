#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.hpp"

// What the kernel tells of the host's memory.

namespace gpuherd::keeper {

/// The pages that a process has in RAM.
struct Resident {
  Bytes held;   ///< Anonymous and shared memory, in full even where other processes have the same pages.
  Bytes files;  ///< Mapped files, which the kernel can drop whenever it needs the room.
};

/// Cheap. All zero for a process that has gone.
Resident resident_of(pid_t pid);

/// `Resident::held`, with each page divided among those who share it. The kernel walks the page tables
/// for this, which takes milliseconds for each gigabyte.
std::optional<Bytes> share_of(pid_t pid);

constexpr const char* machine_oom_counter = "/proc/vmstat";

/// The file that counts the out-of-memory killer's victims: of the caller's cgroup, else of the machine.
std::string oom_counter_path();
std::optional<std::int64_t> read_oom_kills(const std::string& path);

struct KillEvidence {
  /// A process of the job died by SIGKILL, or its main one exited with 137, before the keeper had sent any.
  bool foreign_sigkill = false;
  /// The counter, as the attempt began and ended.
  std::optional<std::int64_t> oom_kills_before;
  std::optional<std::int64_t> oom_kills_after;
};

/// Only root may read whom the kernel chose. Either sign alone would blame it for a `kill -9`, or for
/// what it did to someone else.
bool killed_for_ram(const KillEvidence& evidence);

}  // namespace gpuherd::keeper
