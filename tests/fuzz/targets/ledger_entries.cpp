#include <algorithm>

#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"
#include "ledger/entry.hpp"

namespace gpuherd::fuzz {
namespace {

void check_shares(const std::vector<ledger::Share>& cards) {
  GPUHERD_CHECK(cards.size() <= ledger::max_cards);
  for (const ledger::Share& card : cards) {
    GPUHERD_CHECK(card.size >= Bytes{} && card.size <= ledger::max_size);
    GPUHERD_CHECK(std::ranges::count(cards, card.uuid, &ledger::Share::uuid) == 1);
  }
}

void check_lease(std::string_view text) {
  const std::optional<ledger::Lease> lease = ledger::parse_lease(text);
  if (!lease) return;
  GPUHERD_CHECK(text.size() <= ledger::max_entry_bytes && !lease->cards.empty());
  check_shares(lease->cards);
  GPUHERD_CHECK(ledger::parse_lease(text_of(*lease)) == lease);
  GPUHERD_CHECK(!ledger::parse_claim(text));
}

void check_claim(std::string_view text) {
  const std::optional<ledger::Claim> claim = ledger::parse_claim(text);
  if (!claim) return;
  GPUHERD_CHECK(text.size() <= ledger::max_entry_bytes && claim->wants.size() <= ledger::max_wants);
  for (const ledger::Want& want : claim->wants) {
    GPUHERD_CHECK(want.count > 0);
    check_shares(want.cards);
  }
  GPUHERD_CHECK(ledger::parse_claim(text_of(*claim)) == claim);
}

void check_entry_name(std::string_view text) {
  if (const auto name = ledger::parse_entry_name(text)) GPUHERD_CHECK(to_string(*name) == text);
}

}  // namespace

Target ledger_entries() {
  return {{{"lease", check_lease}, {"claim", check_claim}, {"name", check_entry_name}},
          ledger::max_entry_bytes - 500};
}

}  // namespace gpuherd::fuzz
