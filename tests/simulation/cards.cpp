#include "simulation/cards.hpp"

#include <algorithm>

#include "gpu/sampler.hpp"

namespace gpuherd::simulation {

Cards::Cards() : lists_processes(!dice().one_in(5)) {
  for (int index = 0, cards = dice().between(2, 4); index < cards; ++index) {
    const Bytes total = dice().one_in(4) ? 16_GiB : 24_GiB;
    devices.push_back({.index = index,
                       .uuid = strfmt("GPU-{0}{0}{0}{0}{0}{0}{0}{0}-0000-0000-0000-000000000000", index),
                       .name = strfmt("Simulated {}", total),
                       .mode = dice().one_in(8) ? gpu::ComputeMode::exclusive : gpu::ComputeMode::shared,
                       .total = total,
                       .reserved = Bytes{},
                       .processes = std::vector<gpu::Process>()});
  }
}

bool Cards::hold(int card, const gpu::Process& process) {
  gpu::Device& device = devices.at(static_cast<std::size_t>(card));
  Bytes others;
  for (const gpu::Process& other : *device.processes) {
    if (other.pid != process.pid) others += *other.memory;
  }
  if (device.mode == gpu::ComputeMode::exclusive && others > Bytes{}) return false;
  if (others + *process.memory > *device.total) return false;
  std::erase_if(*device.processes, [&](const gpu::Process& other) { return other.pid == process.pid; });
  device.processes->push_back(process);
  return true;
}

void Cards::release(int pid) {
  for (gpu::Device& device : devices)
    std::erase_if(*device.processes, [&](const gpu::Process& process) { return process.pid == pid; });
}

void Cards::set_load(int pid, int utilization) {
  for (gpu::Device& device : devices) {
    for (gpu::Process& process : *device.processes) {
      if (process.pid == pid) process.utilization = utilization;
    }
  }
}

int Cards::rivals_of(int pid, int card) const {
  return static_cast<int>(
      std::ranges::count_if(*devices.at(static_cast<std::size_t>(card)).processes,
                            [&](const gpu::Process& it) { return it.pid != pid && it.utilization > 0; }));
}

gpu::Snapshot Cards::snapshot() const {
  if (driver_failed) return {.state = gpu::DriverState::failed, .message = "The driver cannot be read."};
  gpu::Snapshot snapshot{
      .state = gpu::DriverState::ok, .devices = devices, .host_total = 64_GiB, .host_available = 48_GiB};
  for (gpu::Device& device : snapshot.devices) {
    if (sabotaged(Sabotage::hidden_use))
      std::erase_if(*device.processes, [](const gpu::Process& process) { return !process.mark; });
    device.used = Bytes{};
    device.utilization = 0;
    for (const gpu::Process& process : *device.processes) {
      *device.used += *process.memory;
      device.utilization = std::min(*device.utilization + *process.utilization, 100);
    }
    if (!lists_processes) device.processes->clear();
    if (device.fault) device = {device.index, device.uuid, device.name, device.fault};
  }
  return snapshot;
}

Bytes foreign_use(const gpu::Device& card) {
  Bytes held;
  for (const gpu::Process& process : *card.processes) {
    if (!process.mark) held += *process.memory;
  }
  return held;
}

}  // namespace gpuherd::simulation

namespace gpuherd::gpu {

class Sampler::State {
 public:
  explicit State(Handlers handlers) : handlers_(std::move(handlers)) {}

  void request() {
    GPUHERD_CHECK(!step_.pending());
    stall_.after(stall_after, [this] {
      simulation::count("driver stalls");
      handlers_.on_stall();
    });
    step_.after(simulation::dice().delay(2ms), [this] { read(); });
  }

 private:
  /// The cards can change between the reading and its arrival, above all if the driver hangs.
  void read() {
    simulation::Cards& cards = simulation::Cards::get();
    const Instant arrival = simulation::agenda().now() + simulation::dice().delay(2ms);
    step_.at(std::max(arrival, cards.hung_until),
             [this, &cards, told = cards.snapshot(), truth = cards.devices] {
               stall_.cancel();
               cards.last_read = told.devices.empty() ? told.devices : truth;
               handlers_.on_snapshot(told);
             });
  }

  Handlers handlers_;
  simulation::Alarm step_;
  simulation::Alarm stall_;
};

Sampler::Sampler(Loop& /*loop*/, Handlers handlers) : state_(std::make_unique<State>(std::move(handlers))) {}
Sampler::~Sampler() = default;
void Sampler::request() { state_->request(); }

}  // namespace gpuherd::gpu
