#include "core/line.hpp"

#include <set>

namespace gpuherd::core {
namespace {

bool waits_for_company(const Wait& wait) {
  const auto* gpus = std::get_if<wait::Gpus>(&wait);
  return gpus != nullptr && gpus->count == 1 && gpus->is_declined();
}

}  // namespace

Line::Ticket Line::enter(JobId job, int priority, Demand demand, Instant since, int overtakings) {
  const Groups::iterator group = groups_.try_emplace(std::move(demand)).first;
  const Rank rank{-priority, job};
  group->second.jobs.emplace(rank, Place{since, overtakings});
  ++size_;
  return {group, rank};
}

int Line::leave(const Ticket& ticket) {
  --size_;
  const Place place = ticket.group_->second.jobs.extract(ticket.rank_).mapped();
  if (ticket.group_->second.jobs.empty()) groups_.erase(ticket.group_);
  return place.overtakings;
}

std::vector<JobId> Line::heads() const {
  std::set<Rank> ranks;
  for (const auto& [demand, group] : groups_) ranks.insert(group.jobs.begin()->first);
  std::vector<JobId> jobs;
  jobs.reserve(ranks.size());
  for (const Rank& rank : ranks) jobs.push_back(rank.job);
  return jobs;
}

std::vector<Line::Choice> Line::pass(Resources resources, Instant now, const Gate& gate,
                                     const MakeRoom& make_room) {
  std::map<Rank, Groups::iterator> heads;
  for (auto group = groups_.begin(); group != groups_.end(); ++group)
    heads.emplace(group->second.jobs.begin()->first, group);

  std::vector<Choice> chosen;
  std::vector<std::pair<Rank, Place*>> declined;
  while (!heads.empty()) {
    const auto [rank, position] = *heads.begin();
    heads.erase(heads.begin());
    auto& [demand, group] = *position;

    std::variant<std::vector<Grant>, Wait> placed = place(resources, demand, gate);
    if (auto* gpus = std::get_if<std::vector<Grant>>(&placed)) {
      for (const auto& [passed, its] : declined)
        its->overtakings += passed.urgency < rank.urgency ? most_overtakings : 1;
      resources.take(rank.job, demand, *gpus);
      chosen.push_back({rank.job, std::move(*gpus)});
      if (const auto next = group.jobs.upper_bound(rank); next != group.jobs.end())
        heads.emplace(next->first, position);
      continue;
    }
    group.wait = std::get<Wait>(std::move(placed));
    if (const auto room = make_room ? make_room(rank.job, demand, resources) : std::nullopt) {
      resources.take(rank.job, demand, *room, /*waiting=*/true);
      if (const auto next = group.jobs.upper_bound(rank); next != group.jobs.end())
        heads.emplace(next->first, position);
      continue;
    }
    Place& head = group.jobs.at(rank);
    if (waits_for_company(group.wait) && head.overtakings < most_overtakings) {
      declined.emplace_back(rank, &head);
      continue;
    }
    if (now - head.since < patience) continue;
    if (const auto room = room_to_keep(resources, demand))
      resources.take(rank.job, demand, *room, /*waiting=*/true);
  }
  return chosen;
}

}  // namespace gpuherd::core
