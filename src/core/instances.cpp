#include "core/instances.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/format.hpp"
#include "core/resources.hpp"

namespace gpuherd::core {
namespace {

CardReading as_failed(const CardReading& instance, const CardReading& card) {
  return {.index = card.index,
          .uuid = instance.uuid,
          .name = instance.name,
          .fault = card.fault,
          .mig = true,
          .instance = instance.instance,
          .parent_uuid = card.uuid,
          .memory_pool = instance.memory_pool};
}

void move_processes(CardReading& from, CardReading& to) {
  if (!from.processes || !to.processes) return;
  for (GpuProcess& process : std::exchange(*from.processes, {})) {
    if (std::ranges::count(*to.processes, process.pid, &GpuProcess::pid) == 0)
      to.processes->push_back(std::move(process));
  }
}

}  // namespace

bool names_parent(std::string_view id, const CardReading& card) {
  return card.instance && names(id, {.index = card.index, .uuid = card.parent_uuid});
}

void recall_instances(std::vector<CardReading>& cards, const std::vector<CardReading>& last) {
  for (CardReading& card : std::exchange(cards, {})) {
    const std::size_t before = cards.size();
    for (const CardReading& known : last) {
      if (card.fault && known.instance && !card.uuid.empty() && known.parent_uuid == card.uuid)
        cards.push_back(as_failed(known, card));
    }
    if (cards.size() == before) cards.push_back(std::move(card));
  }
}

void keep_one_to_a_pool(std::vector<CardReading>& cards,
                        const std::function<bool(const std::string&)>& is_given) {
  // Instances whose pool is unknown could share one, and so count as if they did.
  std::map<std::pair<int, std::optional<int>>, std::vector<CardReading*>> pools;
  for (CardReading& card : cards) {
    if (card.instance) pools[{card.index, card.memory_pool}].push_back(&card);
  }
  for (const auto& [pool, members] : pools) {
    const auto given = std::ranges::find_if(
        members, [&](const CardReading* it) { return is_given(it->uuid) || !it->leases.empty(); });
    CardReading* kept = given == members.end() ? members.front() : *given;
    for (CardReading* other : members) {
      if (other == kept) continue;
      other->unusable = strfmt("it shares its memory with GPU {}, which takes the jobs", kept->label());
      move_processes(*other, *kept);
    }
  }
}

}  // namespace gpuherd::core
