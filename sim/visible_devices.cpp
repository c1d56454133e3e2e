#include "visible_devices.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>

namespace gpuherd::sim {
namespace {

std::vector<int> ordered(std::span<const Card> cards, std::vector<int> order, bool by_bus) {
  if (!by_bus) std::ranges::stable_sort(order, std::greater(), [&](int card) { return cards[card].speed; });
  return order;
}

/// Whatever follows the number is ignored: `1gpu2` is 1.
std::optional<int> card_by_number(std::string_view entry, std::span<const int> order) {
  entry.remove_prefix(std::min(entry.find_first_not_of(' '), entry.size()));
  std::size_t number = order.size();
  std::from_chars(entry.begin(), entry.end(), number);
  if (number >= order.size()) return std::nullopt;
  return order[number];
}

/// By any prefix that fits one card only.
std::optional<int> card_by_uuid(std::string_view entry, std::span<const Card> cards,
                                std::span<const int> order) {
  const auto fits = [&](int card) { return cards[card].uuid.view().starts_with(entry); };
  if (entry.empty() || std::ranges::count_if(order, fits) != 1) return std::nullopt;
  return *std::ranges::find_if(order, fits);
}

}  // namespace

std::vector<int> visible_devices(std::span<const Card> cards, const DeviceNodes& nodes, const char* list,
                                 const char* order) {
  std::vector<int> all = ordered(cards, nodes.reachable(static_cast<int>(cards.size())),
                                 order != nullptr && std::string_view(order) == "PCI_BUS_ID");
  if (list == nullptr) return all;

  std::string_view rest = list;
  const bool by_uuid = rest.starts_with("GPU-");
  std::vector<int> visible;
  while (!rest.empty()) {
    const std::string_view entry = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    const std::optional<int> card = by_uuid ? card_by_uuid(entry, cards, all) : card_by_number(entry, all);
    if (!card) break;                                       // An invalid entry ends the list,
    if (std::ranges::count(visible, *card) > 0) return {};  // and a repeated one voids it.
    visible.push_back(*card);
  }
  return visible;
}

}  // namespace gpuherd::sim
