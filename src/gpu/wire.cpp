#include "gpu/wire.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "gpu/limits.hpp"

namespace gpuherd::gpu {
namespace {

Json process_json(const Process& process) {
  return {{"pid", process.pid},
          {"memory", or_null(process.memory)},
          {"utilization", or_null(process.utilization)},
          {"compute", process.compute},
          {"visible", process.visible},
          {"own_account", process.own_account},
          {"owner", process.owner},
          {"name", process.name},
          {"mark", or_null(process.mark)}};
}

Json device_json(const Device& device) {
  Json processes;
  if (device.processes) {
    processes = Json::array();
    for (const Process& process : *device.processes) processes.push_back(process_json(process));
  }
  Json instances = Json::array();
  for (const Device& instance : device.instances) {
    Json& json = instances.emplace_back(device_json(instance));
    json["index"] = instance.index;
    json["gpu_instance"] = or_null(instance.gpu_instance);
  }
  return {{"uuid", device.uuid},
          {"name", device.name},
          {"fault", or_null(device.fault)},
          {"mig", device.mig},
          {"mode", device.mode},
          {"unified", device.unified},
          {"total", or_null(device.total)},
          {"reserved", or_null(device.reserved)},
          {"used", or_null(device.used)},
          {"utilization", or_null(device.utilization)},
          {"processes", std::move(processes)},
          {"distances", device.distances},
          {"instances", std::move(instances)}};
}

constexpr std::uint64_t absurd = std::numeric_limits<std::uint64_t>::max();

/// Whatever is not a natural number, null included, is `absurd`.
std::uint64_t natural(const Json& value) {
  return value.is_number_unsigned() ? value.get<std::uint64_t>() : absurd;
}

std::string text_from(const Json& value) {
  return printable(clipped(value.get_ref<const std::string&>(), max_text_bytes));
}

/// A value past the last enumerator counts as the last, which is the one that starts no job.
template <typename Enum>
Enum enum_from(const Json& value, Enum last) {
  return static_cast<Enum>(std::min(natural(value), static_cast<std::uint64_t>(last)));
}

std::optional<std::vector<Process>> processes_from(const Json& list) {
  if (!list.is_array() || list.size() > max_processes) return std::nullopt;
  std::vector<Process> processes;
  for (const Json& json : list) {
    const std::optional<int> pid = plausible_pid(natural(json.at("pid")));
    if (!pid || (!processes.empty() && *pid <= processes.back().pid)) continue;
    const std::uint64_t mark = natural(json.at("mark"));
    processes.push_back({.pid = *pid,
                         .memory = plausible_bytes(natural(json.at("memory"))),
                         .utilization = plausible_percent(natural(json.at("utilization"))),
                         .compute = json.at("compute").get<bool>(),
                         .visible = json.at("visible").get<bool>(),
                         .own_account = json.at("own_account").get<bool>(),
                         .owner = text_from(json.at("owner")),
                         .name = text_from(json.at("name")),
                         .mark = mark == absurd ? std::nullopt : std::optional(Mark{mark})});
  }
  return processes;
}

std::vector<int> distances_from(const Json& list, std::size_t device_count) {
  constexpr std::uint64_t farthest = 100;
  std::vector<int> distances;
  if (list.size() != device_count) return distances;
  for (const Json& distance : list)
    distances.push_back(static_cast<int>(std::min(natural(distance), farthest)));
  return distances;
}

/// Makes the sizes agree with each other.
void reconcile_memory(Device& device) {
  if (device.unified || !device.total) {
    device.total = device.reserved = device.used = std::nullopt;
    return;
  }
  if (device.reserved > device.total) device.reserved.reset();
  if (device.used) device.used = std::min(*device.used, *device.total - device.reserved.value_or(Bytes{}));
  if (!device.processes) return;
  for (Process& process : *device.processes) {
    if (process.memory > device.total) process.memory.reset();
  }
}

Device device_from(const Json& json, std::size_t index, std::size_t device_count) {
  const Json& fault = json.at("fault");
  Device device{.index = static_cast<int>(index),
                .uuid = text_from(json.at("uuid")),
                .name = text_from(json.at("name")),
                .fault = fault.is_null() ? std::nullopt : std::optional(text_from(fault)),
                .mig = json.at("mig").get<bool>(),
                .mode = enum_from(json.at("mode"), ComputeMode::prohibited),
                .unified = json.at("unified").get<bool>(),
                .total = plausible_bytes(natural(json.at("total"))),
                .reserved = plausible_bytes(natural(json.at("reserved"))),
                .used = plausible_bytes(natural(json.at("used"))),
                .utilization = plausible_percent(natural(json.at("utilization"))),
                .processes = processes_from(json.at("processes")),
                .distances = distances_from(json.at("distances"), device_count)};
  reconcile_memory(device);
  return device;
}

/// Devices are known by their UUIDs, so one that has none of its own cannot be used.
void check_identity(Device& device, std::set<std::string>& taken) {
  if (!device.uuid.empty() && taken.insert(device.uuid).second) return;
  device.uuid.clear();
  if (!device.fault) device.fault = "the driver gives it no UUID of its own";
}

std::vector<Device> instances_from(const Json& list, std::set<std::string>& uuids) {
  std::vector<Device> instances;
  for (const Json& json : list) {
    const std::uint64_t index = natural(json.at("index"));
    if (index >= max_instances || (!instances.empty() && std::cmp_less_equal(index, instances.back().index)))
      continue;
    Device& instance = instances.emplace_back(device_from(json, index, 0));
    if (const std::uint64_t id = natural(json.at("gpu_instance")); std::in_range<int>(id))
      instance.gpu_instance = static_cast<int>(id);
    check_identity(instance, uuids);
  }
  return instances;
}

Result<Snapshot> snapshot_from(const Json& json) {
  Snapshot snapshot{.state = enum_from(json.at("state"), DriverState::failed),
                    .message = text_from(json.at("message")),
                    .driver_version = text_from(json.at("driver_version")),
                    .host_total = plausible_bytes(natural(json.at("host_total"))).value_or(Bytes{}),
                    .host_available = plausible_bytes(natural(json.at("host_available"))).value_or(Bytes{})};
  if (snapshot.state != DriverState::ok) return snapshot;

  const Json& devices = json.at("devices");
  if (devices.size() > max_devices) return failure("it lists {} GPUs", devices.size());
  std::set<std::string> uuids;
  for (const Json& entry : devices) {
    Device device = device_from(entry, snapshot.devices.size(), devices.size());
    check_identity(device, uuids);
    device.instances = instances_from(entry.value("instances", Json::array()), uuids);
    snapshot.devices.push_back(std::move(device));
  }
  return snapshot;
}

}  // namespace

std::string encode(const Snapshot& snapshot) {
  Json devices = Json::array();
  for (const Device& device : snapshot.devices) devices.push_back(device_json(device));
  return json_text({{"state", snapshot.state},
                    {"message", snapshot.message},
                    {"driver_version", snapshot.driver_version},
                    {"devices", std::move(devices)},
                    {"host_total", snapshot.host_total},
                    {"host_available", snapshot.host_available}}) +
         "\n";
}

Result<Snapshot> decode(std::string_view line) {
  const Json json = GPUHERD_TRY(parse_json(line));
  try {
    return snapshot_from(json);
  } catch (const Json::exception&) {
    return failure("it is not a snapshot");
  }
}

}  // namespace gpuherd::gpu
