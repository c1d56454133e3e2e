#include "api/queue_view.hpp"

#include <algorithm>

#include "api/view_parts.hpp"
#include "core/spec_json.hpp"

namespace gpuherd::api {
namespace {

using namespace core;

Grant grant_of(const CardReading& card) { return {.index = card.index, .instance = card.label().instance}; }

void add_cards(Json& view, const std::vector<Grant>& cards) {
  view["gpus"] = indices_view(cards);
  view["gpu_labels"] = labels_view(cards);
}

}  // namespace

Json queue_view(std::string_view name, const Resources& resources,
                const std::vector<const Job*>& unfinished) {
  const Queue& queue = *resources.queues->find(name);
  const auto count = [&](JobState state) {
    return std::ranges::count_if(
        unfinished, [&](const Job* job) { return job->state == state && queue_of(job->request) == name; });
  };
  std::vector<Grant> cards;
  for (const Card& card : resources.cards) {
    if (may_use({.queue_gpu_ids = queue.gpu_ids}, *card.reading)) cards.push_back(grant_of(*card.reading));
  }
  Json view{{"name", name},
            {"gpu_ids", queue.gpu_ids.empty() ? Json() : Json(queue.gpu_ids)},
            {"options", options_json(queue.defaults)},
            {"max_running", or_null(queue.max_running)},
            {"drained", queue.drained},
            {"running", count(JobState::running)},
            {"waiting", count(JobState::waiting)}};
  add_cards(view, cards);
  return view;
}

Json drain_view(const Drain& drain, const std::vector<const Job*>& unfinished) {
  Json view{{"queues", drain.queues}, {"jobs", Json::array()}};
  for (const Job* job : unfinished) {
    if (job->state == JobState::running && drain.covers(*job)) view["jobs"].push_back(number(job->id));
  }
  std::vector<Grant> cards;
  std::ranges::transform(drain.cards, std::back_inserter(cards), grant_of);
  add_cards(view, cards);
  return view;
}

Json queues_of_card(const CardReading& card, const Resources& resources) {
  Json names = Json::array();
  if (!resources.queues) return names;
  for (const auto& [name, queue] : resources.queues->by_name) {
    if (names_any(queue.gpu_ids, card)) names.push_back(name);
  }
  return names;
}

}  // namespace gpuherd::api
