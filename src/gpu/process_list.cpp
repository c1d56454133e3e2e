#include "gpu/process_list.hpp"

#include <algorithm>
#include <map>

#include "gpu/limits.hpp"

namespace gpuherd::gpu {
namespace {

using nvml::Code;

/// Room for the entries that appear between asking for a list's length and asking for the list.
constexpr std::size_t list_slack = 16;
constexpr int max_list_attempts = 5;

/// The driver samples each process up to a second apart, so a shorter window could miss a busy one.
constexpr Duration utilization_window = 2s;

/// Follows NVML's protocol for lists: `fetch(&count, buffer)` fills the buffer, or says what it needs.
template <typename Entry, typename Fetch>
std::optional<std::vector<Entry>> read_list(Fetch fetch) {
  std::vector<Entry> entries;
  for (int attempt = 0; attempt < max_list_attempts; ++attempt) {
    auto count = static_cast<unsigned>(entries.size());
    const Code code = fetch(&count, entries.empty() ? nullptr : entries.data());
    if (code != Code::success && code != Code::insufficient_size) break;
    if (code == Code::success && count <= entries.size()) {
      entries.resize(count);
      return entries;
    }
    if (count > max_processes) break;
    entries.resize(count + list_slack);
  }
  return std::nullopt;
}

/// Adds one of the driver's lists to `processes`. False if it cannot be read.
bool merge_list(nvml::ProcessList list, nvml::Handle card, bool compute, std::map<int, Process>& processes) {
  const auto entries = read_list<nvml::ProcessInfo>(
      [&](unsigned* count, nvml::ProcessInfo* buffer) { return list(card, count, buffer); });
  if (!entries) return false;
  for (const nvml::ProcessInfo& entry : *entries) {
    const std::optional<int> pid = plausible_pid(entry.pid);
    if (!pid) continue;
    Process& process = processes.try_emplace(*pid, Process{.pid = *pid, .compute = false}).first->second;
    process.compute |= compute;
    // Each list gives the process's whole memory, so the figures must not be added.
    process.memory = std::max(process.memory, plausible_bytes(entry.used_memory));
  }
  return true;
}

void add_utilization(const nvml::Api& api, nvml::Handle card, Time now, std::map<int, Process>& processes) {
  const auto since_us = static_cast<std::uint64_t>((now - utilization_window).time_since_epoch().count());
  auto samples = read_list<nvml::ProcessSample>([&](unsigned* count, nvml::ProcessSample* buffer) {
    const Code code = api.process_utilization(card, buffer, count, since_us);
    if (code != Code::not_found) return code;
    *count = 0;  // No samples: every process is idle.
    return Code::success;
  });
  if (!samples) return;

  for (auto& [pid, process] : processes) process.utilization = 0;
  std::ranges::sort(*samples, {}, &nvml::ProcessSample::time_us);  // So that the newest is kept.
  for (const nvml::ProcessSample& sample : *samples) {
    const auto found = processes.find(static_cast<int>(sample.pid));
    if (found != processes.end()) found->second.utilization = plausible_percent(sample.sm);
  }
}

}  // namespace

std::optional<std::vector<Process>> read_processes(const nvml::Api& api, nvml::Handle card,
                                                   std::optional<Time> load_at) {
  std::map<int, Process> by_pid;
  if (!merge_list(api.compute_processes, card, true, by_pid)) return std::nullopt;
  merge_list(api.mps_processes, card, true, by_pid);
  merge_list(api.graphics_processes, card, false, by_pid);
  if (load_at && !by_pid.empty()) add_utilization(api, card, *load_at, by_pid);

  std::vector<Process> processes;
  for (auto& [pid, process] : by_pid) processes.push_back(std::move(process));
  return processes;
}

}  // namespace gpuherd::gpu
