#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/mark.hpp"

// What the driver said at one moment. Whatever it would not say, or said absurdly, is left empty.
// Every size lies in [0, max_bytes], every percentage in [0, 100], and every text is printable.

namespace gpuherd::gpu {

/// A process on one card. It is listed once, however many of the driver's lists name it.
struct Process {
  int pid = 0;
  std::optional<Bytes> memory;
  /// Percent. Zero where the driver has figures for each process and leaves this one out.
  std::optional<int> utilization;
  bool compute = true;       ///< False for one that only draws, such as a desktop.
  bool visible = false;      ///< The pid names that process in our pid namespace, whoever owns it.
  bool own_account = false;  ///< It runs as the account that we do.
  std::string owner;         ///< The account's name, or empty.
  std::string name;          ///< What `ps` calls it, or empty.
  std::optional<Mark> mark;  ///< Tells which job it belongs to.

  bool operator==(const Process&) const = default;
};

enum class ComputeMode {
  shared,
  exclusive,   ///< One process at a time.
  prohibited,  ///< None.
};

/// A card, or a MIG instance of one.
struct Device {
  /// As `nvidia-smi` counts. A card's is also its place in `Snapshot::devices`; an instance's counts within
  /// its card.
  int index = 0;
  /// While a card is lost, these two are remembered from earlier readings. With none, they are empty.
  std::string uuid;
  std::string name;
  /// Why it must get no job, in the driver's words: it is lost, closed to us, or raised a device Xid.
  std::optional<std::string> fault;
  bool mig = false;  ///< It is in MIG mode, or is an instance.
  ComputeMode mode = ComputeMode::shared;
  /// It draws on the host's memory, and the three sizes below are unknown.
  bool unified = false;
  std::optional<Bytes> total;      ///< Includes the reserve.
  std::optional<Bytes> reserved;   ///< The driver's own. Where it is unknown, `used` includes it.
  std::optional<Bytes> used;       ///< Leaves out the reserve: `total - reserved - used` is free.
  std::optional<int> utilization;  ///< Percent.
  /// By pid. In a container the list can be empty though the card is in use.
  std::optional<std::vector<Process>> processes;
  /// To the card at each index. Smaller is closer: 0 to itself, then NVLink. Empty if unknown.
  std::vector<int> distances;
  /// Those that this account can see, by index, while the card answers. None has a utilisation.
  std::vector<Device> instances;
  /// For an instance, which NVIDIA calls a compute instance: the GPU instance whose memory it draws on.
  std::optional<int> gpu_instance;

  bool operator==(const Device&) const = default;
};

enum class DriverState {
  ok,
  absent,  ///< This machine has no NVIDIA driver, and no card that wants one.
  failed,  ///< It has, but the cards cannot be read.
};

struct Snapshot {
  DriverState state = DriverState::absent;
  std::string message;  ///< Unless the state is `ok`: the driver's reason, and the mend.
  std::string driver_version;
  std::vector<Device> devices;  ///< Empty unless the state is `ok`.
  /// The host's memory, in every state.
  Bytes host_total;
  Bytes host_available;

  bool operator==(const Snapshot&) const = default;
};

}  // namespace gpuherd::gpu
