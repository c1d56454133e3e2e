#include "core/leases.hpp"

#include <algorithm>
#include <set>

namespace gpuherd::core {
namespace {

bool runs_under(const GpuProcess& process, const Lease& lease) {
  return !process.job && process.mark == lease.mark;
}

}  // namespace

bool is_stated(const Demand& demand) { return demand.vram.shares() && !demand.outlook; }

std::vector<Lease> leases_on(const CardReading& card) {
  std::vector<Lease> leases = card.leases;
  if (!card.processes) return leases;
  for (const GpuProcess& process : *card.processes) {
    const auto lease = std::ranges::find_if(leases, [&](const Lease& it) { return runs_under(process, it); });
    if (lease != leases.end() && process.memory)
      lease->used = lease->used.value_or(Bytes{}) + *process.memory;
  }
  return leases;
}

bool is_leased(const GpuProcess& process, const CardReading& card) {
  return std::ranges::any_of(card.leases, [&](const Lease& lease) { return runs_under(process, lease); });
}

std::vector<std::string> owners_of(std::span<const Lease> leases) {
  std::set<std::string> owners;
  for (const Lease& lease : leases) owners.insert(lease.owner);
  return {owners.begin(), owners.end()};
}

std::optional<card::Leased> check_leases(const Card& card, const Demand& demand) {
  const std::vector<Lease>& leases = card.foreign.leases;
  const bool would_share = !card.reading->exclusive && std::ranges::all_of(leases, &Lease::stated);
  if (leases.empty() || (would_share && is_stated(demand))) return std::nullopt;
  return card::Leased{owners_of(leases), would_share};
}

ForeignUse without_leases(ForeignUse foreign) {
  if (foreign.leases.empty()) return foreign;
  foreign.memory -= std::exchange(foreign.leased, {});
  foreign.promised = {};
  foreign.has_context = false;
  foreign.leases.clear();
  return foreign;
}

}  // namespace gpuherd::core
