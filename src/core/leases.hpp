#pragma once

#include "core/wait.hpp"

// How other parties' leases bear on one card.

namespace gpuherd::core {

/// Whether a job may share a card with another party's: only if its owner gave its size.
bool is_stated(const Demand& demand);

/// The card's leases, each with what its processes hold.
std::vector<Lease> leases_on(const CardReading& card);
bool is_leased(const GpuProcess& process, const CardReading& card);

/// Each once, in order.
std::vector<std::string> owners_of(std::span<const Lease> leases);

/// Why the card's leases bar a job with `demand`, whatever room they leave.
std::optional<card::Leased> check_leases(const Card& card, const Demand& demand);

/// What would be left if the other parties' jobs ended.
ForeignUse without_leases(ForeignUse foreign);

}  // namespace gpuherd::core
