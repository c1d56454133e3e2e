#include "cap/account.hpp"

#include <sched.h>

#include "cap/driver.hpp"
#include "cap/locked.hpp"
#include "cap/seats.hpp"

namespace gpuherd::cap {
namespace {

/// How often a request is made anew after it has met another for the last of the room.
constexpr int max_collisions = 100;

struct Identity {
  std::optional<int> card;
  Size total = 0;
};

/// By CUDA's number, which is fixed once the driver has started.
struct Identities {
  std::array<std::optional<Identity>, max_cards> by_device{};
};

/// Nothing while the driver does not know the device, as before `cuInit`.
std::optional<Identity> identify(const Header& header, Device device) {
  Uuid uuid{};
  std::size_t total = 0;
  // Only the second version tells the instances of a MIG card apart.
  if (driver("cuDeviceGetUuid_v2", &uuid, device) != success &&
      driver("cuDeviceGetUuid", &uuid, device) != success) {
    return std::nullopt;
  }
  if (driver("cuDeviceTotalMem_v2", &total, device) != success) return std::nullopt;
  for (int card = 0; card < std::min(header.card_count, max_cards); ++card) {
    if (header.cards[card] == uuid) return Identity{card, size_of(total)};
  }
  return Identity{};
}

}  // namespace

bool is_capping() { return !passing_on && find_driver() && shared_state() != nullptr; }

std::optional<Account> Account::of(Device device) {
  if (device < 0 || device >= max_cards || !is_capping()) return std::nullopt;
  Header& header = shared_state()->header;
  const Locked<Identities> identities;
  std::optional<Identity>& known = identities->by_device[device];
  if (!known) known = identify(header, device);
  if (!known || !known->card) return std::nullopt;
  return Account(header, device, *known->card, known->total);
}

std::optional<Size> Account::limit() const {
  const Size limit = header_->limits[card_];
  return limit < 0 ? std::nullopt : std::optional(limit);
}

std::size_t Account::apparent_size(std::size_t total) const {
  return header_->limits_are_sizes != 0 ? std::min<std::size_t>(total, limit().value_or(max_size)) : total;
}

Size Account::held() const { return std::min(use_of(card_).held, total_); }

bool Account::has_room(Size bytes) const {
  const std::optional<Size> most = limit();
  // A limit that takes in the whole card leaves the matter to the driver, which can page managed memory.
  if (!most || *most >= total_) return true;
  return use_of(card_).claimed + bytes <= *most;
}

// Each process shows its claim before it looks at the others'. So of two that race, at least one sees
// both, and none ever waits for another, which may be suspended.
bool Account::reserve(Size bytes) const {
  if (bytes == 0) return true;
  Counter& claimed = own_seat(card_).claimed;
  for (int collisions = 0; collisions < max_collisions && has_room(bytes); ++collisions) {
    claimed += bytes;
    if (has_room(0)) return true;
    claimed -= bytes;
    ::sched_yield();
  }
  return false;
}

void Account::settle(Size reserved, Size granted) const {
  if (reserved == 0 && granted == 0) return;
  Seat& seat = own_seat(card_);
  seat.held += granted;
  seat.claimed += granted - reserved;
  if (granted <= 0) return;
  raise_to(header_->record.peak, held());
  header_->record.used = 1;
}

Code Account::note_failure(Size wanted, Refuser refuser) const {
  Record& record = header_->record;
  const std::int64_t number = ++record.failures;
  Failure& slot = record.slots[static_cast<std::uint64_t>(number) % failure_slots];
  slot.wanted = wanted;
  slot.held = held();
  slot.limit = refuser == Refuser::cap ? limit().value_or(no_limit) : no_limit;
  raise_to(record.last_written, number);
  record.used = 1;
  return out_of_memory;
}

void Account::note_success() const {
  Record& record = header_->record;
  raise_to(record.last_survived, record.last_written);
  if (record.used == 0) record.used = 1;
}

}  // namespace gpuherd::cap
