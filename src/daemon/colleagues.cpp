#include "daemon/colleagues.hpp"

#include <algorithm>

namespace gpuherd::daemon {
namespace {

std::string key_of(ledger::PartyId party) { return strfmt("{}.{:x}", party.account, party.name); }

ledger::Want translate(const core::Want& want) {
  ledger::Want theirs{.count = want.count};
  for (const auto& [uuid, stated] : want.cards)
    theirs.cards.push_back({uuid, stated.value_or(Bytes{}), stated.has_value()});
  return theirs;
}

core::Want translate(const ledger::Want& want) {
  core::Want ours{.count = want.count};
  for (const auto& [uuid, size, stated] : want.cards)
    ours.cards.push_back({uuid, stated ? std::optional(size) : std::nullopt});
  return ours;
}

}  // namespace

Colleagues::Colleagues(Loop& loop, std::string folder, const std::string& state, Loop::Callback on_change)
    : party_(std::move(folder), state), lookout_(loop, party_, std::move(on_change)), renewal_(loop) {}

void Colleagues::begin_reading() {
  if (has_cards_) at_beginning_ = party_.survey();
}

void Colleagues::complete(core::Reading& reading) {
  reading.ledger.folder = party_.folder();
  has_cards_ = !reading.cards.empty();
  if (!has_cards_) return;

  ledger::Survey survey = party_.survey();
  // The driver may have listed a job that has ended since. Without its lease, it would pass for a stranger.
  survey.leases.merge(std::exchange(at_beginning_, {}).leases);
  reading.ledger.fault = party_.fault();

  std::map<ledger::PartyId, std::set<std::string>> elsewhere;
  for (const auto& [key, lease] : survey.leases) {
    const ledger::PartyId party = key.first;
    for (const ledger::Share& share : lease.cards) {
      const auto card = std::ranges::find(reading.cards, share.uuid, &core::CardReading::uuid);
      if (card == reading.cards.end()) {
        elsewhere[party].insert(share.uuid);
        continue;
      }
      card->leases.push_back({.party = key_of(party),
                              .owner = names_.of(party.account),
                              .mark = static_cast<std::uint64_t>(lease.mark),
                              .reserved = share.size,
                              .stated = share.stated});
    }
  }
  for (const auto& [party, theirs] : survey.claims) {
    core::Claim claim{.party = key_of(party),
                      .owner = names_.of(party.account),
                      .last_release = theirs.last_release,
                      .cards_elsewhere = static_cast<int>(elsewhere[party].size())};
    for (const ledger::Want& want : theirs.wants) claim.wants.push_back(translate(want));
    reading.ledger.claims.push_back(std::move(claim));
  }
}

void Colleagues::speak_for(const core::Scheduler& scheduler) {
  const std::vector<core::Want> wants = scheduler.wants();
  if (wants.empty()) {
    party_.claim(std::nullopt);
    lookout_.stop();
    return renewal_.cancel();
  }
  ledger::Claim claim{.last_release = scheduler.machine().resources().last_release};
  for (const core::Want& want : wants) claim.wants.push_back(translate(want));
  party_.claim(std::move(claim));
  lookout_.start();
  if (!renewal_.pending()) keep_renewing();
}

void Colleagues::keep_renewing() {
  renewal_.after(ledger::claim_renewal, [this] {
    party_.renew_claim();
    keep_renewing();
  });
}

}  // namespace gpuherd::daemon
