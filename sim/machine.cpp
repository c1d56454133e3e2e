#include "machine.hpp"

#include <algorithm>
#include <cmath>

namespace gpuherd::sim {
namespace {

/// A real card averages its utilisation over 1/6 s to 1 s. This one settles in about half a second.
constexpr std::chrono::duration<double> load_memory{0.1};

double fading(Clock::duration age) { return std::exp(-std::max(age / load_memory, 0.0)); }

}  // namespace

int percent(double share) { return static_cast<int>(std::lround(100 * std::min(share, 1.0))); }

double Client::load_now(Clock::time_point now) const {
  if (foreign || now < working_until.load()) return load;
  return load * fading(now - load_at.load());
}

void Client::record_work(double share, Clock::duration span, Clock::time_point now) {
  load = load * fading(now - load_at.load()) + share * (1 - fading(span));
  load_at = now;
}

std::vector<int> Machine::instances(int card) const {
  std::vector<int> slots;
  for (int slot = instance_slot(card, 0); slot < instance_slot(card + 1, 0); ++slot) {
    if (card_slots[slot].gpu_instance > 0) slots.push_back(slot);
  }
  return slots;
}

std::int64_t Machine::used_bytes(int card) const {
  const auto shares_memory = [&](int other) {
    return card_of(other) == card_of(card) && card_slots[other].gpu_instance == card_slots[card].gpu_instance;
  };
  std::int64_t used = 0;
  for (const Client& client : clients) {
    if (client.phase != Client::Phase::vacant && shares_memory(client.card)) used += client.bytes;
  }
  return used;
}

std::int64_t Machine::free_bytes(int card) const {
  const std::int64_t usable = card_slots[card].total_bytes - card_slots[card].reserved_bytes;
  return std::max<std::int64_t>(usable - used_bytes(card), 0);
}

int Machine::utilization(int card) const {
  const Clock::time_point now = Clock::now();
  double load = 0;
  for (const Client& client : clients) {
    if (client.is_on(card)) load += client.load_now(now);
  }
  return percent(load);
}

int Machine::contexts(int card) const {
  return static_cast<int>(std::ranges::count_if(clients, [card](const Client& client) {
    return client.is_on(card) && client.kind != Client::Kind::graphics;
  }));
}

double Machine::contenders(int card, Clock::time_point now) const {
  double count = 0;
  for (const Client& client : clients) {
    if (!client.is_on(card)) continue;
    if (client.foreign) count += client.load;
    if (now < client.working_until.load()) count += 1;
  }
  return count;
}

void Machine::note_peaks(int card) {
  Tally& tally = card_slots[card].tally;
  tally.peak_used_bytes = std::max(tally.peak_used_bytes, used_bytes(card));
  tally.peak_contexts = std::max<std::int64_t>(tally.peak_contexts, contexts(card));
}

void Machine::retire(Client& client) {
  const Clock::duration delay = whole(client.card).release_delay;
  client.released_at = Clock::now() + delay;
  client.phase = delay.count() > 0 ? Client::Phase::releasing : Client::Phase::vacant;
}

}  // namespace gpuherd::sim
