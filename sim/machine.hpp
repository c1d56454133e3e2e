#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

// The simulated machine, as it lies in the state file. A process can be killed between any two
// stores, so totals are never stored, only summed, and a client's phase is the last thing written.

namespace gpuherd::sim {

using Clock = std::chrono::steady_clock;

constexpr int max_cards = 16;
constexpr int max_instances = 7;  ///< Of one card.
constexpr int max_clients = 512;
constexpr int remembered_xids = 64;

// A MIG instance is a `Card` too, in a slot past those of the real cards.
constexpr int instance_slot(int card, int number) { return max_cards + card * max_instances + number; }
constexpr bool is_instance(int slot) { return slot >= max_cards; }
/// The card that `slot` is, or is an instance of.
constexpr int card_of(int slot) { return is_instance(slot) ? (slot - max_cards) / max_instances : slot; }
constexpr int instance_number(int slot) { return (slot - max_cards) % max_instances; }

/// Text of a fixed capacity, always terminated.
class Text {
 public:
  Text(std::string_view text = {}) { text.copy(letters_.data(), letters_.size() - 1); }
  [[nodiscard]] std::string_view view() const { return letters_.data(); }

 private:
  std::array<char, 64> letters_{};
};

/// With the values that NVML and CUDA both use.
enum class ComputeMode { shared = 0, prohibited = 2, exclusive = 3 };

/// The readings that a card can refuse to give.
struct Unsupported {
  bool memory = false;
  bool reserve = false;  ///< Only the first version of the memory call works.
  bool utilization = false;
  bool processes = false;
  bool process_memory = false;
  bool process_utilization = false;
};

/// What has happened on a card since it was made.
struct Tally {
  std::int64_t failed_allocations = 0;
  std::int64_t contexts_opened = 0;
  std::int64_t peak_contexts = 0;
  std::int64_t peak_used_bytes = 0;
};

struct Card {
  Text uuid;
  Text name;
  std::int64_t total_bytes = 0;
  std::int64_t reserved_bytes = 0;
  std::int64_t context_bytes = std::int64_t{256} << 20;
  Clock::duration release_delay{};
  ComputeMode mode = ComputeMode::shared;
  int speed = 0;        ///< CUDA's default order puts higher ones first.
  int pcie_switch = 0;  ///< Cards with the same number above zero share a switch.
  int nvlink = 0;       ///< Cards with the same number above zero are linked.
  bool mig = false;
  /// Above zero for a MIG instance that exists. Those of a card that have the same share their memory.
  int gpu_instance = 0;
  int compute_instance = 0;
  bool unified = false;
  bool denied = false;
  bool garbage = false;
  std::atomic<bool> lost = false;
  Unsupported unsupported;
  Tally tally;
};

/// One process on one card.
struct Client {
  enum class Phase {
    vacant,
    live,
    releasing,  ///< Its process has gone, and its memory has not.
  };
  enum class Kind { compute, graphics, both, mps };

  std::atomic<Phase> phase = Phase::vacant;
  Kind kind = Kind::compute;
  bool foreign = false;  ///< Made by `gpuherd-sim foreign`, with no real process behind it.
  int card = 0;
  int pid = 0;
  std::int64_t bytes = 0;
  Clock::time_point released_at;

  // Working clients update these without the lock, so that stopping one stalls no other.
  std::atomic<Clock::time_point> working_until;
  std::atomic<double> load = 0;  ///< Its share of the card's recent time, as of `load_at`.
  std::atomic<Clock::time_point> load_at;

  [[nodiscard]] bool is_on(int index) const { return phase == Phase::live && card == index; }
  [[nodiscard]] double load_now(Clock::time_point now) const;
  /// Notes that it has had `share` of the card for the `span` that ends now.
  void record_work(double share, Clock::duration span, Clock::time_point now);
};

struct Xid {
  int card = 0;
  int code = 0;
};

struct Driver {
  Text version{"580.00.00"};
  int init_error = 0;  ///< What `nvmlInit` returns.
  int pid_offset = 0;  ///< Added to the pids of real processes, as if they were in another namespace.
  bool hides_processes = false;
  std::atomic<bool> hang = false;
  std::atomic<bool> crash = false;
  std::atomic<std::int64_t> nvml_calls = 0;
};

struct Machine {
  Driver driver;
  int card_count = 0;
  std::array<Card, instance_slot(max_cards, 0)> card_slots;
  std::array<Client, max_clients> clients;
  std::int64_t xid_count = 0;
  std::array<Xid, remembered_xids> xids;  ///< The one numbered n is at n modulo the size.

  std::span<Card> cards() { return std::span(card_slots).first(card_count); }
  /// The slots of a card's MIG instances.
  [[nodiscard]] std::vector<int> instances(int card) const;
  /// An instance has the modes, costs and faults of its card.
  [[nodiscard]] const Card& whole(int slot) const { return card_slots[card_of(slot)]; }

  /// Leaves out the driver's reserve.
  [[nodiscard]] std::int64_t used_bytes(int card) const;
  [[nodiscard]] std::int64_t free_bytes(int card) const;
  [[nodiscard]] int utilization(int card) const;
  /// How many processes compute on the card.
  [[nodiscard]] int contexts(int card) const;
  /// How many ways the card's time is being split. A foreign process counts by its load.
  [[nodiscard]] double contenders(int card, Clock::time_point now) const;

  /// Brings the card's peaks up to date.
  void note_peaks(int card);
  /// Ends a client whose process has gone.
  void retire(Client& client);
};

int percent(double share);

}  // namespace gpuherd::sim
