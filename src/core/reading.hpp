#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "core/colleagues.hpp"
#include "core/ids.hpp"
#include "core/label.hpp"

// What the driver said, in terms that suit any vendor. What it would not say is left empty.

namespace gpuherd::core {

struct GpuProcess {
  int pid = 0;
  std::optional<Bytes> memory;
  std::optional<int> utilization;
  bool compute = true;  ///< False for one that only draws.
  bool visible = true;  ///< False where the pid names no process here, as for a host's pid in a container.
  bool other_account = false;
  std::string owner;
  std::string name;
  std::optional<JobId> job;
  std::optional<std::uint64_t> mark;  ///< Tells whose lease it runs under.
};

/// A device that a job can be given: a card, or one MIG instance. A card's instances stand in its place.
struct CardReading {
  int index = 0;     ///< The instances of a card all have its index.
  std::string uuid;  ///< Empty for a card that has never answered.
  std::string name;
  std::optional<std::string> fault;     ///< It has failed, and may recover.
  std::optional<std::string> unusable;  ///< It works, but is set up so that no job can use it.
  bool exclusive = false;               ///< It admits one process at a time.
  bool unified = false;                 ///< It draws on the host's memory, which the sizes then describe.
  std::optional<Bytes> total;
  std::optional<Bytes> capacity;  ///< The total less the driver's reserve.
  std::optional<Bytes> used;
  std::optional<int> utilization;
  std::optional<std::vector<GpuProcess>> processes;
  std::vector<int> distances;  ///< To the card at each index; smaller is closer.
  std::vector<Lease> leases;   ///< Other parties'.

  bool mig = false;  ///< It is an instance, or a card in MIG mode that has none.
  /// For an instance: its number on its card, and that card's UUID.
  std::optional<int> instance;
  std::string parent_uuid;
  std::optional<int> memory_pool;  ///< Instances of one card that have the same draw on the same memory.

  [[nodiscard]] Label label() const { return {index, instance}; }
};

enum class DriverState { unread, ok, absent, failed, stalled };

struct Driver {
  DriverState state = DriverState::unread;
  std::string message;
  std::string version;
};

struct Reading {
  Driver driver;
  std::vector<CardReading> cards;
  std::optional<Bytes> available_ram;
  LedgerReading ledger;
};

}  // namespace gpuherd::core
