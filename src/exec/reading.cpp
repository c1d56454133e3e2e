#include "exec/reading.hpp"

namespace gpuherd::exec {
namespace {

core::DriverState translate(gpu::DriverState state) {
  switch (state) {
    case gpu::DriverState::ok: return core::DriverState::ok;
    case gpu::DriverState::absent: return core::DriverState::absent;
    case gpu::DriverState::failed: return core::DriverState::failed;
  }
  GPUHERD_UNREACHABLE();
}

core::GpuProcess translate(const gpu::Process& process, const JobWearing& job_wearing) {
  return {.pid = process.pid,
          .memory = process.memory,
          .utilization = process.utilization,
          .compute = process.compute,
          .visible = process.visible,
          .other_account = process.visible && !process.own_account,
          .owner = process.owner,
          .name = process.name,
          .job = process.mark ? job_wearing(*process.mark) : std::nullopt,
          .mark = process.mark ? std::optional(static_cast<std::uint64_t>(*process.mark)) : std::nullopt};
}

core::CardReading translate(const gpu::Device& device, const gpu::Snapshot& snapshot,
                            const JobWearing& job_wearing) {
  core::CardReading card{.index = device.index,
                         .uuid = device.uuid,
                         .name = device.name,
                         .fault = device.fault,
                         .exclusive = device.mode == gpu::ComputeMode::exclusive,
                         .unified = device.unified,
                         .total = device.total,
                         .used = device.used,
                         .utilization = device.utilization,
                         .distances = device.distances,
                         .mig = device.mig};
  if (device.total) card.capacity = excess(*device.total, device.reserved.value_or(Bytes{}));
  if (device.unified) {
    card.total = card.capacity = snapshot.host_total;
    card.used = excess(snapshot.host_total, snapshot.host_available);
  }
  if (device.mode == gpu::ComputeMode::prohibited) card.unusable = "its compute mode is prohibited";
  if (device.processes) {
    card.processes.emplace();
    for (const gpu::Process& process : *device.processes)
      card.processes->push_back(translate(process, job_wearing));
  }
  return card;
}

/// A card's MIG instances stand in its place.
void add_card(core::Reading& reading, const gpu::Device& device, const gpu::Snapshot& snapshot,
              const JobWearing& job_wearing) {
  if (device.instances.empty()) {
    core::CardReading& card = reading.cards.emplace_back(translate(device, snapshot, job_wearing));
    if (device.mig) card.unusable = "it is in MIG mode, and has no instance that this account can see";
  }
  for (const gpu::Device& instance : device.instances) {
    core::CardReading& part = reading.cards.emplace_back(translate(instance, snapshot, job_wearing));
    part.index = device.index;
    part.instance = instance.index;
    part.parent_uuid = device.uuid;
    part.memory_pool = instance.gpu_instance;
    if (device.fault) part.fault = device.fault;
  }
}

}  // namespace

core::Reading reading_of(const gpu::Snapshot& snapshot, const JobWearing& job_wearing) {
  core::Reading reading{.driver = {translate(snapshot.state), snapshot.message, snapshot.driver_version}};
  if (snapshot.host_total > Bytes{}) reading.available_ram = snapshot.host_available;
  for (const gpu::Device& device : snapshot.devices) add_card(reading, device, snapshot, job_wearing);
  return reading;
}

}  // namespace gpuherd::exec
