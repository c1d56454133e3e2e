#include "core/machine.hpp"

#include <algorithm>

#include "core/instances.hpp"
#include "core/leases.hpp"
#include "core/queue.hpp"

namespace gpuherd::core {
namespace {

void add_processes(Tenant& tenant, const CardReading& card) {
  if (!card.processes) return;
  for (const GpuProcess& process : *card.processes) {
    if (process.job != tenant.job) continue;
    tenant.listed = true;
    if (process.utilization) tenant.load = tenant.load.value_or(0) + *process.utilization;
  }
}

}  // namespace

void Machine::occupy(JobId job, Demand demand, std::vector<Grant> gpus) {
  for (const Grant& grant : gpus) accounts_.try_emplace(grant.uuid);
  const bool added = holdings_.emplace(job, Holding{std::move(demand), std::move(gpus)}).second;
  GPUHERD_CHECK(added);
}

void Machine::release(JobId job, Instant now) {
  const auto holding = holdings_.extract(job);
  GPUHERD_CHECK(!holding.empty());
  for (const Grant& grant : holding.mapped().gpus) {
    vacated_.insert(grant.uuid);
    accounts_.at(grant.uuid).vacate(now);
    last_release_ = now;
  }
}

void Machine::observe(Reading reading, Instant now) {
  recall_instances(reading.cards, reading_.cards);
  keep_one_to_a_pool(reading.cards, [this](const std::string& uuid) {
    return std::ranges::any_of(holdings_, [&](const auto& holding) {
      return std::ranges::count(holding.second.gpus, uuid, &Grant::uuid) > 0;
    });
  });
  reading_ = std::move(reading);
  for (const CardReading& card : reading_.cards) {
    if (!card.processes) continue;
    pids_match_ |=
        std::ranges::any_of(*card.processes, [](const GpuProcess& p) { return p.job.has_value(); });
  }
  for (const Card& card : resources().cards) {
    if (card.reading->fault || vacated_.contains(card.reading->uuid)) continue;
    accounts_[card.reading->uuid].observe(*card.reading, card.tenants, pids_match_, now);
  }
}

void Machine::stall() {
  reading_.driver.state = DriverState::stalled;
  reading_.driver.message = "the GPU driver has stopped answering; see whether nvidia-smi hangs too";
}

bool Machine::settled(const std::vector<Grant>& gpus) const {
  return std::ranges::none_of(gpus, [&](const Grant& grant) { return vacated_.contains(grant.uuid); });
}

Resources Machine::resources() const {
  Resources all{.driver = reading_.driver, .cpus = cpus_, .mem = mem_};
  all.ledger = &reading_.ledger;
  all.last_release = last_release_;
  all.quota = quota_;
  all.queues = queues_;
  for (const CardReading& card : reading_.cards) all.cards.push_back({.reading = &card});
  for (const auto& [job, holding] : holdings_) all.take(job, holding.demand, holding.gpus);
  for (Card& card : all.cards) {
    card.drained = queues_ && names_any(queues_->drained_gpus, *card.reading);
    const auto account = accounts_.find(card.reading->uuid);
    if (account == accounts_.end()) continue;
    card.foreign = account->second.foreign();
    card.foreign.leases = leases_on(*card.reading);
    for (Tenant& tenant : card.tenants) {
      tenant.used = account->second.use_of(tenant.job);
      tenant.may_be_open = account->second.may_be_open(tenant.job);
      add_processes(tenant, *card.reading);
    }
  }
  return all;
}

std::vector<JobId> Machine::jobs() const {
  std::vector<JobId> jobs;
  jobs.reserve(holdings_.size());
  for (const auto& [job, holding] : holdings_) jobs.push_back(job);
  return jobs;
}

std::optional<Bytes> Machine::use_of(JobId job) const {
  const auto holding = holdings_.find(job);
  if (holding == holdings_.end()) return std::nullopt;
  std::optional<Bytes> most;
  for (const Grant& grant : holding->second.gpus) most = std::max(most, accounts_.at(grant.uuid).use_of(job));
  return most;
}

std::optional<std::string> Machine::fault_among(const std::vector<Grant>& gpus) const {
  for (const Grant& grant : gpus) {
    bool listed = false;
    for (const CardReading& card : reading_.cards) {
      listed |= card.uuid == grant.uuid;
      const bool by_index = card.uuid.empty() || (grant.instance && !card.instance);
      const bool same = by_index ? card.index == grant.index : card.uuid == grant.uuid;
      if (same && card.fault) return strfmt("GPU {}: {}", card.label(), *card.fault);
    }
    if (grant.instance && !listed && reading_.driver.state == DriverState::ok)
      return strfmt("GPU {}: that MIG instance was destroyed", grant.label());
  }
  return std::nullopt;
}

}  // namespace gpuherd::core
