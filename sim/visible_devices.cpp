#include "visible_devices.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <iterator>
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

/// A process gets one instance at most, and then no card. A card in MIG mode stands for its first.
std::vector<int> with_one_instance(const Machine& machine, std::vector<int> slots) {
  for (const int slot : slots) {
    if (is_instance(slot)) return {slot};
    if (const std::vector<int> instances = machine.instances(slot); !instances.empty()) return {instances[0]};
  }
  std::erase_if(slots, [&](int card) { return machine.card_slots[card].mig; });
  return slots;
}

}  // namespace

std::vector<int> visible_devices(const Machine& machine, const DeviceNodes& nodes, const char* list,
                                 const char* order) {
  const std::span<const Card> cards = machine.card_slots;
  const std::vector<int> all = ordered(cards, nodes.reachable(machine.card_count),
                                       order != nullptr && std::string_view(order) == "PCI_BUS_ID");
  if (list == nullptr) return with_one_instance(machine, all);

  std::vector<int> named = all;
  for (const int card : all) std::ranges::copy(machine.instances(card), std::back_inserter(named));
  std::string_view rest = list;
  const bool by_uuid = rest.starts_with("GPU-") || rest.starts_with("MIG-");
  std::vector<int> visible;
  while (!rest.empty()) {
    const std::string_view entry = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    const std::optional<int> card = by_uuid ? card_by_uuid(entry, cards, named) : card_by_number(entry, all);
    if (!card) break;                                       // An invalid entry ends the list,
    if (std::ranges::count(visible, *card) > 0) return {};  // and a repeated one voids it.
    visible.push_back(*card);
  }
  return with_one_instance(machine, visible);
}

}  // namespace gpuherd::sim
