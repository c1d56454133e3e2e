#include "instances.hpp"

#include <array>
#include <memory>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace gpuherd::sim {
namespace {

/// What is to be in one slot. The default is nothing.
struct Part {
  std::int64_t bytes = 0;
  int gpu_instance = 0;
  int compute_instance = 0;
};

using Parts = std::array<Part, max_instances>;

Result<Parts> parse_layout(std::string_view layout, Bytes room) {
  Parts parts;
  if (layout == "none") return parts;
  int next = 0;
  for (const std::string_view entry : split(layout, ',')) {
    const std::size_t times = entry.find('x');
    const auto count = times == std::string_view::npos ? 1 : parse_integer(entry.substr(times + 1));
    if (count < 1 || count > max_instances - next)
      return bad_input("a card has places for 1 to {} instances", max_instances);
    if (entry == "-") {
      ++next;
      continue;
    }
    const Bytes size = GPUHERD_TRY(parse_bytes(entry.substr(0, times)));
    if (size > room) return bad_input("the instances are larger than the card");
    room -= size;
    const int gpu_instance = next + 1;
    for (int sibling = 0; sibling < *count; ++sibling) parts[next++] = {size.count, gpu_instance, sibling};
  }
  return parts;
}

bool is_made(const Card& instance, const Part& part) {
  return instance.total_bytes == part.bytes && instance.gpu_instance == part.gpu_instance;
}

void make(Machine& machine, int slot, const Part& part) {
  Card& instance = *std::construct_at(&machine.card_slots[slot]);
  instance.uuid =
      Text(strfmt("MIG-{0:x}{1:x}a7ed51-0000-4000-8000-{0:011x}{1:x}", card_of(slot), instance_number(slot)));
  instance.name = Text(strfmt("{} MIG {}", machine.whole(slot).name.view(), Bytes{part.bytes}));
  instance.total_bytes = part.bytes;
  instance.unsupported = {.utilization = true, .process_utilization = true};
  instance.compute_instance = part.compute_instance;
  instance.gpu_instance = part.gpu_instance;
}

}  // namespace

Status split_card(Machine& machine, int card, std::string_view layout) {
  const Parts parts = GPUHERD_TRY(parse_layout(layout, Bytes{machine.card_slots[card].total_bytes}));
  for (const int slot : machine.instances(card)) {
    if (!is_made(machine.card_slots[slot], parts[instance_number(slot)]) && machine.contexts(slot) > 0)
      return failure("instance {}:{} is in use", card, instance_number(slot));
  }
  for (int slot = instance_slot(card, 0); const Part& part : parts) {
    if (!is_made(machine.card_slots[slot], part)) make(machine, slot, part);
    ++slot;
  }
  return {};
}

}  // namespace gpuherd::sim
