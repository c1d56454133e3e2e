#include "cuda_context.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gpuherd::sim::cuda {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration time_slice = 5ms;
/// A context that has not been heard from for this long, having been stopped, no longer contends.
constexpr Clock::duration patience = 100ms;

constexpr Address alignment = 512;
Address next_address = Address{0x7a} << 40;

/// Whether `bytes` more fit on the card. A refusal is counted.
bool has_room(Machine& machine, int card, std::uint64_t bytes) {
  if (bytes <= static_cast<std::uint64_t>(machine.free_bytes(card))) return true;
  ++machine.card_slots[card].tally.failed_allocations;
  return false;
}

bool admits_context(const Machine& machine, int index) {
  const Card& card = machine.whole(index);
  if (card.lost || card.denied || card.mode == ComputeMode::prohibited) return false;
  if (is_instance(index) ? machine.card_slots[index].gpu_instance == 0 : card.mig) return false;
  return card.mode == ComputeMode::shared || machine.contexts(index) == 0;
}

}  // namespace

Code Context::check() const {
  if (users_ == 0) return invalid_context;
  return file_.unlocked().whole(card_).lost ? unknown : success;
}

Code Context::retain() {
  const Code code = users_ == 0 ? open() : success;
  if (code == success) ++users_;
  return code;
}

Code Context::open() {
  const Transaction machine(file_);
  const Card& card = machine->whole(card_);
  if (!admits_context(*machine, card_)) return device_unavailable;
  if (!has_room(*machine, card_, card.context_bytes)) return out_of_memory;
  seat_ = machine.take_seat();
  if (seat_.client == nullptr) return device_unavailable;

  seat_.client->card = card_;
  seat_.client->pid = ::getpid();
  seat_.client->bytes = card.context_bytes;
  seat_.client->phase = Client::Phase::live;
  ++machine->card_slots[card_].tally.contexts_opened;
  machine->note_peaks(card_);
  return success;
}

Code Context::release() {
  if (users_ == 0) return invalid_context;
  if (--users_ == 0) abandon();
  return success;
}

void Context::abandon() {
  if (seat_.lease >= 0) ::close(seat_.lease);
  seat_ = {};
  users_ = 0;
  allocations_.clear();
  backlog_ = {};
}

Code Context::allocate(std::size_t bytes, Address& address) {
  if (bytes == 0) return invalid_value;
  const Transaction machine(file_);
  if (!has_room(*machine, card_, bytes)) return out_of_memory;
  address = std::exchange(next_address, next_address + (bytes / alignment + 1) * alignment);
  seat_.client->bytes += allocations_[address] = static_cast<std::int64_t>(bytes);
  machine->note_peaks(card_);
  return success;
}

Code Context::free(Address address) {
  const auto allocation = allocations_.extract(address);
  if (!allocation) return invalid_value;
  const Transaction machine(file_);
  seat_.client->bytes -= allocation.mapped();
  return success;
}

Code Context::synchronize() {
  Client& client = *seat_.client;
  Clock::time_point now = Clock::now();
  while (backlog_.count() > 0 && check() == success) {
    client.working_until = now + patience;
    const double share = 1 / std::max(file_.unlocked().contenders(card_, now), 1.0);
    std::this_thread::sleep_for(std::min(time_slice, std::chrono::ceil<Clock::duration>(backlog_ / share)));

    const Clock::time_point began = std::exchange(now, Clock::now());
    const Clock::duration span = std::min(now - began, patience);
    client.record_work(share, span, now);
    backlog_ -= std::chrono::ceil<Clock::duration>(span * share);
  }
  backlog_ = {};
  client.working_until = Clock::time_point{};
  return check();
}

}  // namespace gpuherd::sim::cuda
