#include "core/placement.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace gpuherd::core {
namespace {

using Cards = std::vector<const Card*>;

std::vector<JobId> running_on(const Card& card) {
  std::vector<JobId> jobs;
  for (const Tenant& tenant : card.tenants) {
    if (!tenant.waiting) jobs.push_back(tenant.job);
  }
  return jobs;
}

std::optional<Rejection> check_tenants(const Card& card, const Demand& demand) {
  const bool alone = !demand.vram.shares() || card.reading->exclusive;
  const auto excludes = [&](const Tenant& tenant) { return alone || tenant.whole; };
  // Running tenants come first, so a card is called kept only when none of them is in the way.
  if (const auto tenant = std::ranges::find_if(card.tenants, excludes); tenant != card.tenants.end()) {
    return tenant->waiting ? Rejection(card::Kept{tenant->job}) : card::Held{running_on(card)};
  }
  if (demand.sweep &&
      std::ranges::count(card.tenants, demand.sweep, &Tenant::sweep) >= demand.trials_per_gpu) {
    return card::AtTrialLimit{demand.trials_per_gpu};
  }
  return std::nullopt;
}

std::optional<Rejection> check_memory(const Card& card, const Vram& vram) {
  const std::optional<Bytes> free = card.free();
  if (!vram.shares()) {
    // It takes all that is free, so it would be short of what is about to come back.
    if (card.foreign.releasing > Bytes{}) return card::Releasing{card.foreign.releasing};
    if (free == Bytes{}) return card::NoRoom{*free, card.foreign, {}};
    return std::nullopt;
  }
  if (!free) return card::SizeUnknown{};
  const Bytes wanted = vram.on_card_of(*card.reading->capacity);
  if (wanted <= *free) return std::nullopt;
  if (wanted > *card.reading->capacity) return card::TooSmall{*card.reading->capacity};
  if (const auto kept = std::ranges::find_if(card.tenants, &Tenant::waiting); kept != card.tenants.end()) {
    return card::Kept{kept->job};
  }
  return card::NoRoom{*free, card.foreign, running_on(card)};
}

/// Lower is better: idle before busy, empty before shared, then the tightest fit.
auto preference(const Card* card, const Vram& vram) {
  const Bytes free = card->free().value_or(Bytes{});
  const bool fits_anywhere = vram.kind == Vram::Kind::size && vram.size == Bytes{};
  const std::size_t company =
      fits_anywhere ? card->tenants.size() : std::min<std::size_t>(card->tenants.size(), 1);
  // A job that takes all that is free is best served by the most, give or take the readings' noise.
  const std::int64_t fit = vram.shares() ? free.count : -((free + 256_MiB).count / (512_MiB).count);
  return std::tuple(card->foreign.busy, company, fit, card->reading->index);
}

int distance(const Card* from, const Card* to) {
  const auto index = static_cast<std::size_t>(to->reading->index);
  return index < from->reading->distances.size() ? from->reading->distances[index] : 0;
}

/// `count` of `fitting`, which is sorted by preference: as few busy and shared ones as can be, then the
/// closest links. Each card in turn seeds a set that grows by its nearest neighbour.
Cards choose(const Cards& fitting, std::size_t count) {
  using Cost = std::tuple<int, int, int>;
  const auto cost_of_adding = [](const Card* card, const Cards& set) {
    int links = 0;
    for (const Card* member : set) links += distance(member, card);
    return Cost(card->foreign.busy, !card->tenants.empty(), links);
  };

  Cards best;
  Cost least(std::numeric_limits<int>::max(), 0, 0);
  for (const Card* next : fitting) {
    Cards set;
    Cards rest = fitting;
    Cost total;
    for (;;) {
      const auto [busy, shared, links] = cost_of_adding(next, set);
      total = {std::get<0>(total) + busy, std::get<1>(total) + shared, std::get<2>(total) + links};
      set.push_back(next);
      std::erase(rest, next);
      if (set.size() == count) break;
      next = std::ranges::min(rest, {}, [&](const Card* card) { return cost_of_adding(card, set); });
    }
    if (total < least) std::tie(least, best) = std::tie(total, set);
  }
  return best;
}

std::vector<Grant> grants_of(const Cards& cards, const Vram& vram) {
  std::vector<Grant> grants;
  for (const Card* card : cards) {
    const Bytes reserved =
        vram.shares() ? vram.on_card_of(*card->reading->capacity) : card->free().value_or(Bytes{});
    grants.push_back({card->reading->uuid, card->reading->index, reserved, !vram.shares()});
  }
  std::ranges::sort(grants, {}, &Grant::index);
  return grants;
}

std::variant<std::vector<Grant>, Wait> place_on_cards(const Resources& resources, const Demand& demand) {
  if (demand.gpus == 0) return std::vector<Grant>();
  if (resources.driver.state == DriverState::unread) return wait::Starting{};
  if (resources.driver.state != DriverState::ok) return wait::NoDriver{resources.driver};

  Cards fitting;
  wait::Gpus blocked{.count = demand.gpus, .vram = demand.vram};
  for (const Card& card : resources.cards) {
    if (!may_use(demand, *card.reading)) continue;
    if (std::optional<Rejection> rejection = check_card(card, demand)) {
      blocked.rejections.emplace_back(card.reading->index, std::move(*rejection));
    } else {
      fitting.push_back(&card);
    }
  }
  blocked.fitting = static_cast<int>(fitting.size());
  if (blocked.fitting < demand.gpus) return blocked;

  std::ranges::sort(fitting, {}, [&](const Card* card) { return preference(card, demand.vram); });
  return grants_of(choose(fitting, static_cast<std::size_t>(demand.gpus)), demand.vram);
}

}  // namespace

std::optional<Rejection> check_card(const Card& card, const Demand& demand) {
  const CardReading& reading = *card.reading;
  if (reading.fault || reading.unusable)
    return card::OutOfService{reading.fault ? *reading.fault : *reading.unusable};
  if (auto rejection = check_tenants(card, demand)) return rejection;
  if (reading.exclusive && card.foreign.has_context) return card::Exclusive{card.foreign};
  if (auto rejection = check_memory(card, demand.vram)) return rejection;
  if (card.foreign.busy && !demand.use_busy_gpus) return card::Busy{card.foreign};
  return std::nullopt;
}

std::variant<std::vector<Grant>, Wait> place(const Resources& resources, const Demand& demand) {
  std::variant<std::vector<Grant>, Wait> placed = place_on_cards(resources, demand);
  if (std::holds_alternative<Wait>(placed)) return placed;
  if (const int free = std::max(resources.cpus - resources.cpus_taken, 0); demand.cpus > free) {
    return wait::Cpus{demand.cpus, free, resources.cpus, resources.kept_for};
  }
  if (const Bytes free = excess(resources.mem, resources.mem_taken); demand.mem > free) {
    return wait::Mem{demand.mem, free, resources.mem, resources.kept_for};
  }
  return placed;
}

std::optional<std::vector<Grant>> room_to_keep(const Resources& resources, const Demand& demand) {
  if (demand.cpus > resources.cpus || demand.mem > resources.mem) return std::nullopt;
  if (demand.gpus > 0 && resources.driver.state != DriverState::ok) return std::nullopt;

  Cards candidates;
  for (const Card& card : resources.cards) {
    Card emptied{.reading = card.reading, .foreign = card.foreign};
    emptied.foreign.memory -= std::exchange(emptied.foreign.releasing, {});
    if (may_use(demand, *card.reading) && !check_card(emptied, demand)) candidates.push_back(&card);
  }
  if (std::ssize(candidates) < demand.gpus) return std::nullopt;

  std::ranges::stable_sort(candidates, {}, [&](const Card* card) {
    return std::tuple(check_card(*card, demand).has_value(),
                      std::ranges::any_of(card->tenants, &Tenant::waiting), card->tenants.size(),
                      -card->free().value_or(Bytes{}).count);
  });
  candidates.resize(static_cast<std::size_t>(demand.gpus));
  return grants_of(candidates, demand.vram);
}

}  // namespace gpuherd::core
