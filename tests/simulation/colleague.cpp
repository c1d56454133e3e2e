#include "simulation/colleague.hpp"

#include "simulation/cards.hpp"
#include "simulation/host.hpp"

namespace gpuherd::simulation {

Colleague::Colleague() : party_(Host::get().folder() + "/ledger", "the colleague's state") {}

void Colleague::want_a_card() {
  const gpu::Device& card = dice().any_of(Cards::get().devices);
  if (tenancies_.contains(card.index) || decision_.pending()) return;
  const bool stated = dice().one_in(2);
  const ledger::Share share{card.uuid, stated ? 6_GiB : *card.total, stated};
  Bytes promised = share.size;
  for (const auto& [key, lease] : party_.survey().leases) {
    for (const ledger::Share& ours : lease.cards) {
      if (ours.uuid != card.uuid) continue;
      promised += ours.size;
      if (!stated || !ours.stated || promised > *card.total) return;
    }
  }
  decision_.after(dice().delay(200ms), [this, index = card.index, share] { take(index, share); });
}

void Colleague::take(int card, const ledger::Share& share) {
  const ledger::Lease lease{random_mark(), {share}};
  if (!party_.take(lease)) return;
  note("a colleague leases {} of GPU {}", share.size, card);
  count("colleagues' leases");
  Tenancy& tenancy = tenancies_[card];
  tenancy.lease = lease;
  tenancy.pid = Cards::get().new_pid();
  tenancy.end.after(dice().up_to(paced(15s)), [this, card] { give_up(card); });
  Cards::get().hold(card, {.pid = tenancy.pid,
                           .memory = 4_GiB,
                           .utilization = 80,
                           .visible = true,
                           .owner = "ada",
                           .name = "python",
                           .mark = lease.mark});
}

void Colleague::give_up(int card) {
  note("the colleague gives up GPU {}", card);
  Cards::get().release(tenancies_.at(card).pid);
  party_.release(tenancies_.at(card).lease.mark);
  tenancies_.erase(card);
}

void Colleague::leave() {
  decision_.cancel();
  while (!tenancies_.empty()) give_up(tenancies_.begin()->first);
}

const ledger::Share* Colleague::share_of(int card) const {
  const auto found = tenancies_.find(card);
  return found == tenancies_.end() ? nullptr : found->second.lease.cards.data();
}

}  // namespace gpuherd::simulation
