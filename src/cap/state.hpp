#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// The file that a job's processes share with each other and with the daemon. Any of them can be stopped
// or killed between two stores, so it has no lock, and totals are never stored, only summed.

namespace gpuherd::cap {

/// The variable that names the file.
constexpr const char* file_variable = "GPUHERD_CAP_FILE";

/// "gpuhcap", and the layout's version.
constexpr std::uint64_t state_magic = 0x0170'6163'6875'7067;

constexpr int max_cards = 64;
/// A process takes one for each card that it uses. One that finds none is limited, but others miss its use.
constexpr int max_seats = 1024;
/// Failures are written in turn, so that processes that fail at once do not mix their figures.
constexpr int failure_slots = 8;

constexpr std::int64_t no_limit = -1;

using Uuid = std::array<std::uint8_t, 16>;
using Counter = std::atomic<std::int64_t>;
static_assert(Counter::is_always_lock_free);

struct Failure {
  Counter wanted;
  Counter held;
  Counter limit;  ///< `no_limit` if it was the driver that refused.
};

/// Failures are numbered from 1.
struct Record {
  Counter used;  ///< Not zero once a process has used one of the cards.
  Counter peak;
  Counter failures;
  Counter last_written;                      ///< The newest failure whose slot is complete.
  Counter last_survived;                     ///< The newest failure after which an allocation succeeded.
  std::array<Failure, failure_slots> slots;  ///< Number n is at n modulo the size.
};

/// All that the host reads or changes.
struct Header {
  std::uint64_t magic;
  std::int32_t card_count;
  std::int32_t limits_are_sizes;
  std::array<Uuid, max_cards> cards;
  std::array<Counter, max_cards> limits;
  Record record;
};

/// One process's bytes on one card. They count only while that process holds the seat's lock.
struct Seat {
  Counter card;
  Counter held;
  Counter claimed;  ///< That, and what has been admitted but not yet granted by the driver.
};

struct State {
  Header header;
  Counter seats_used;  ///< None from this number on has ever been taken.
  std::array<Seat, max_seats> seats;
};

}  // namespace gpuherd::cap
