#include "core/drain.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/queue_defaults.hpp"

namespace gpuherd::core {
namespace {

/// One card, or the MIG instances of one.
Result<std::vector<CardReading>> cards_called(std::string_view word, const Resources& resources) {
  std::vector<CardReading> cards;
  for (const Card& card : resources.cards) {
    if (!word.empty() && names(word, *card.reading)) cards.push_back(*card.reading);
  }
  const std::string shown = printable(clipped(word, 60));
  if (cards.empty()) {
    return bad_input("there is no GPU or queue '{}'; {}", shown,
                     resources.driver.state == DriverState::ok
                         ? "`gpuherd gpus` and `gpuherd queue ls` list them"
                         : resources.driver.message);
  }
  if (cards.front().index != cards.back().index)
    return bad_input("{} matches several GPUs; give more of the UUID", shown);
  return cards;
}

}  // namespace

bool Drain::covers(const Job& job) const {
  const auto is_drained = [&](const Grant& grant) {
    return std::ranges::count(cards, grant.label(), &CardReading::label) > 0;
  };
  return std::ranges::count(queues, queue_of(job.request)) > 0 ||
         std::ranges::any_of(job.attempts.back().gpus, is_drained);
}

Result<Drain> parse_drain(std::span<const std::string> words, const Resources& resources) {
  Drain drain;
  for (const std::string& typed : words) {
    const std::string_view word = trim(typed);
    if (std::string name = lowercase(word); resources.queues->find(name) != nullptr) {
      if (std::ranges::count(drain.queues, name) == 0) drain.queues.push_back(std::move(name));
      continue;
    }
    const std::vector<CardReading> cards = GPUHERD_TRY(cards_called(word, resources));
    for (const CardReading& card : cards) {
      if (std::ranges::count(drain.cards, card.label(), &CardReading::label) == 0)
        drain.cards.push_back(card);
    }
  }
  return drain;
}

Status set_drained(Queues& queues, const Drain& drain, bool drained) {
  for (const std::string& name : drain.queues) {
    GPUHERD_TRY(existing_queue(queues, name));
    queues.by_name.at(name).drained = drained;
  }
  for (const CardReading& card : drain.cards) {
    std::erase_if(queues.drained_gpus, [&](const std::string& id) { return names(id, card); });
    // A card that has never answered has no UUID, and may well be the one to take out.
    if (drained) queues.drained_gpus.push_back(card.uuid.empty() ? to_string(card.label()) : card.uuid);
  }
  return {};
}

}  // namespace gpuherd::core
