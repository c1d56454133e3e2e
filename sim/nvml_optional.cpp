// The calls that a driver may lack: finer readings, processes, links and events.

#include <algorithm>
#include <bitset>
#include <cstdio>
#include <initializer_list>
#include <thread>
#include <vector>

#include "device_nodes.hpp"
#include "nvml.hpp"

namespace gpuherd::sim::nvml {
namespace {

using Kind = Client::Kind;

struct MemoryV2 {
  unsigned version;
  std::uint64_t total, reserved, free, used;
};

struct Utilization {
  unsigned gpu, memory;
};

struct ProcessInfo {
  unsigned pid;
  std::uint64_t bytes;
  unsigned gpu_instance = ~0U, compute_instance = ~0U;
};

struct ProcessSample {
  unsigned pid;
  std::uint64_t time_us;
  unsigned sm, memory = 0, encoder = 0, decoder = 0;
};

struct PciInfo {
  std::array<char, 16> short_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

struct Event {
  Handle device;
  std::uint64_t type, data;
  unsigned gpu_instance = ~0U, compute_instance = ~0U;
};

struct EventSet {
  std::bitset<max_cards> cards;
  std::int64_t next_xid = 0;
};

constexpr unsigned memory_version = 2U << 24 | sizeof(MemoryV2);
constexpr std::uint64_t xid_event = 0x8;

/// The clients that the driver admits to.
std::vector<const Client*> listed_clients(const Machine& machine, Handle handle) {
  std::vector<const Client*> listed;
  for (const Client& client : machine.clients) {
    if (client.is_on(index_of(handle)) && !machine.driver.hides_processes) listed.push_back(&client);
  }
  return listed;
}

unsigned listed_pid(const Machine& machine, const Client& client) {
  return static_cast<unsigned>(client.pid + (client.foreign ? 0 : machine.driver.pid_offset));
}

template <typename Entry>
Code copy_list(const std::vector<Entry>& entries, unsigned* count, Entry* buffer) {
  if (count == nullptr) return invalid_argument;
  const unsigned room = buffer == nullptr ? 0 : *count;
  *count = static_cast<unsigned>(entries.size());
  if (room < entries.size()) return insufficient_size;
  std::ranges::copy(entries, buffer);
  return success;
}

Code list_processes(Handle handle, std::initializer_list<Kind> kinds, unsigned* count, ProcessInfo* buffer) {
  return with_device(handle, [&](Machine& machine, Card& card) {
    if (card.mig) return no_permission;
    if (card.unsupported.processes) return not_supported;
    if (card.garbage) return answer(count, ~0U) == success ? insufficient_size : invalid_argument;
    std::vector<ProcessInfo> entries;
    for (const Client* client : listed_clients(machine, handle)) {
      if (std::ranges::count(kinds, client->kind) == 0) continue;
      const auto bytes = static_cast<std::uint64_t>(client->bytes);
      entries.push_back(
          {listed_pid(machine, *client), card.unsupported.process_memory ? not_available : bytes});
      if (card.gpu_instance == 0) continue;
      entries.back().gpu_instance = static_cast<unsigned>(card.gpu_instance);
      entries.back().compute_instance = static_cast<unsigned>(card.compute_instance);
    }
    return copy_list(entries, count, buffer);
  });
}

/// Calls `body(one, other)` under the lock, if both cards answer.
template <typename Body>
Code with_pair(Handle first, Handle second, Body body) {
  return with_card(first, [&](Machine& machine, Card& one) {
    const Code code = check_card(machine, second);
    return code == success ? body(one, machine.cards()[index_of(second)]) : code;
  });
}

Code next_event(Machine& machine, EventSet& set, Event* event) {
  set.next_xid = std::clamp(set.next_xid, machine.xid_count - remembered_xids, machine.xid_count);
  while (set.next_xid < machine.xid_count) {
    const Xid xid = machine.xids[set.next_xid++ % remembered_xids];
    if (!set.cards[xid.card]) continue;
    return answer(event, Event{handle_of(xid.card), xid_event, static_cast<std::uint64_t>(xid.code)});
  }
  for (int card = 0; card < machine.card_count; ++card) {
    if (set.cards[card] && machine.cards()[card].lost) return gpu_is_lost;
  }
  return timeout;
}

}  // namespace

extern "C" {

Code nvmlInit_v2();
Code nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }

Code nvmlSystemGetDriverVersion(char* buffer, unsigned size) {
  return with_machine(
      [&](Machine& machine) { return copy_text(machine.driver.version.view(), buffer, size); });
}

Code nvmlDeviceGetHandleByUUID(const char* uuid, Handle* out) {
  return with_machine([&](Machine& machine) {
    if (uuid == nullptr) return invalid_argument;
    for (const int card : reachable_cards(machine)) {
      std::vector<int> slots = machine.instances(card);
      slots.push_back(card);
      const auto slot =
          std::ranges::find(slots, uuid, [&](int it) { return machine.card_slots[it].uuid.view(); });
      if (slot == slots.end()) continue;
      const Code code = check_card(machine, handle_of(card));
      return code == success ? answer(out, handle_of(*slot)) : code;
    }
    return not_found;
  });
}

Code nvmlDeviceGetIndex(Handle handle, unsigned* index) {
  return with_card(handle, [&](Machine& machine, Card&) {
    const std::vector<int> cards = reachable_cards(machine);
    return answer(index, std::ranges::find(cards, index_of(handle)) - cards.begin());
  });
}

Code nvmlDeviceGetMinorNumber(Handle handle, unsigned* minor) {
  return with_card(handle, [&](Machine& machine, Card&) {
    return answer(minor, minor_of(index_of(handle), machine.card_count));
  });
}

Code nvmlDeviceGetPciInfo_v3(Handle handle, PciInfo* out) {
  return with_card(handle, [&](Machine&, Card&) {
    PciInfo info{.bus = static_cast<std::uint8_t>(0x10 + index_of(handle)), .device_id = 0x10de};
    std::snprintf(info.short_bus_id.data(), info.short_bus_id.size(), "0000:%02hhX:00.0", info.bus);
    std::snprintf(info.bus_id.data(), info.bus_id.size(), "00000000:%02hhX:00.0", info.bus);
    return answer(out, info);
  });
}

Code nvmlDeviceGetComputeMode(Handle handle, int* mode) {
  return with_card(handle, [&](Machine&, Card& card) { return answer(mode, card.mode); });
}

Code nvmlDeviceGetMemoryInfo_v2(Handle handle, MemoryV2* memory) {
  return with_device(handle, [&](Machine& machine, Card& card) {
    if (memory == nullptr) return invalid_argument;
    if (memory->version != memory_version) return argument_version_mismatch;
    if (const Code code = check_memory(card); code != success) return code;
    if (card.unsupported.reserve) return not_supported;
    const auto total = static_cast<std::uint64_t>(card.total_bytes);
    if (card.garbage)
      return answer(memory, MemoryV2{memory_version, total, 2 * total, not_available, 3 * total});
    const auto reserved = static_cast<std::uint64_t>(std::min(card.reserved_bytes, card.total_bytes));
    const auto free = static_cast<std::uint64_t>(machine.free_bytes(index_of(handle)));
    return answer(memory, MemoryV2{memory_version, total, reserved, free, total - reserved - free});
  });
}

Code nvmlDeviceGetUtilizationRates(Handle handle, Utilization* out) {
  return with_device(handle, [&](Machine& machine, Card& card) {
    if (card.mig || card.unsupported.utilization) return not_supported;
    const unsigned busy = card.garbage ? ~0U : static_cast<unsigned>(machine.utilization(index_of(handle)));
    return answer(out, Utilization{busy, busy / 2});
  });
}

Code nvmlDeviceGetProcessUtilization(Handle handle, ProcessSample* buffer, unsigned* count,
                                     std::uint64_t since_us) {
  return with_device(handle, [&](Machine& machine, Card& card) {
    if (card.mig || card.unsupported.process_utilization) return not_supported;
    const auto now_us = static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() /
                                                   std::chrono::microseconds(1));
    std::vector<ProcessSample> samples;
    for (const Client* client : listed_clients(machine, handle)) {
      const auto busy = static_cast<unsigned>(percent(client->load_now(Clock::now())));
      if (busy > 0 && now_us > since_us) samples.push_back({listed_pid(machine, *client), now_us, busy});
    }
    return samples.empty() ? not_found : copy_list(samples, count, buffer);
  });
}

Code nvmlDeviceGetComputeRunningProcesses_v2(Handle handle, unsigned* count, ProcessInfo* buffer) {
  return list_processes(handle, {Kind::compute, Kind::both}, count, buffer);
}

Code nvmlDeviceGetGraphicsRunningProcesses_v2(Handle handle, unsigned* count, ProcessInfo* buffer) {
  return list_processes(handle, {Kind::graphics, Kind::both}, count, buffer);
}

Code nvmlDeviceGetMPSComputeRunningProcesses_v2(Handle handle, unsigned* count, ProcessInfo* buffer) {
  return list_processes(handle, {Kind::mps}, count, buffer);
}

[[gnu::alias("nvmlDeviceGetComputeRunningProcesses_v2")]] Code nvmlDeviceGetComputeRunningProcesses_v3(
    Handle, unsigned*, ProcessInfo*);
[[gnu::alias("nvmlDeviceGetGraphicsRunningProcesses_v2")]] Code nvmlDeviceGetGraphicsRunningProcesses_v3(
    Handle, unsigned*, ProcessInfo*);
[[gnu::alias("nvmlDeviceGetMPSComputeRunningProcesses_v2")]] Code nvmlDeviceGetMPSComputeRunningProcesses_v3(
    Handle, unsigned*, ProcessInfo*);

Code nvmlDeviceGetTopologyCommonAncestor(Handle first, Handle second, int* level) {
  constexpr int one_switch = 10;
  constexpr int whole_system = 50;
  return with_pair(first, second, [&](const Card& one, const Card& other) {
    return answer(level,
                  one.pcie_switch > 0 && one.pcie_switch == other.pcie_switch ? one_switch : whole_system);
  });
}

Code nvmlDeviceGetP2PStatus(Handle first, Handle second, int capability, int* status) {
  constexpr int nvlink_capability = 2;
  constexpr int unsupported_status = 5;
  return with_pair(first, second, [&](const Card& one, const Card& other) {
    const bool linked = one.nvlink > 0 && one.nvlink == other.nvlink;
    return answer(status, linked || capability != nvlink_capability ? 0 : unsupported_status);
  });
}

Code nvmlEventSetCreate(EventSet** set) {
  return with_machine([&](Machine& machine) {
    return set == nullptr ? invalid_argument : answer(set, new EventSet{.next_xid = machine.xid_count});
  });
}

Code nvmlDeviceRegisterEvents(Handle handle, std::uint64_t types, EventSet* set) {
  return with_card(handle, [&](Machine&, Card&) {
    if (set == nullptr) return invalid_argument;
    if ((types & xid_event) != 0) set->cards[index_of(handle)] = true;
    return success;
  });
}

Code nvmlEventSetWait_v2(EventSet* set, Event* event, unsigned timeout_ms) {
  if (set == nullptr) return invalid_argument;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  while (true) {
    const Code code = with_machine([&](Machine& machine) { return next_event(machine, *set, event); });
    if (code != timeout || Clock::now() >= deadline) return code;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

Code nvmlEventSetFree(EventSet* set) {
  delete set;
  return success;
}

}  // extern "C"
}  // namespace gpuherd::sim::nvml
