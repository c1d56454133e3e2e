#pragma once

#include <algorithm>
#include <optional>

#include "cap/cuda.hpp"
#include "cap/state.hpp"

namespace gpuherd::cap {

/// A count of bytes, signed so that differences need no care.
using Size = std::int64_t;

/// More than any card has. Requests are cut to it, so that their sums cannot overflow.
constexpr Size max_size = Size{1} << 50;

template <typename Number>
constexpr Size size_of(Number bytes) {
  return static_cast<Size>(std::min(bytes, static_cast<Number>(max_size)));
}

/// Whether a hook is to keep accounts, rather than only pass its call on.
bool is_capping();

/// What the whole job holds on one of its cards.
class Account {
 public:
  /// Nothing if the job is not capped, or was not given that card. Cards are told by UUID, so a process
  /// may number them as it likes.
  static std::optional<Account> of(Device device);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] std::optional<Size> limit() const;
  /// What the job is to be told of a card that has `total` bytes.
  [[nodiscard]] std::size_t apparent_size(std::size_t total) const;
  /// Never more than the card has, though managed memory can be.
  [[nodiscard]] Size held() const;

  /// Sets `bytes` aside if they fit under the limit, until `settle`.
  [[nodiscard]] bool reserve(Size bytes) const;
  /// Ends a reservation, of which the driver has granted `granted` bytes.
  void settle(Size reserved, Size granted) const;
  /// Charges, or with a negative size refunds, whatever the limit.
  void charge(Size bytes) const { settle(0, bytes); }

  enum class Refuser { cap, driver };
  /// For the record. Returns `out_of_memory`.
  Code note_failure(Size wanted, Refuser refuser) const;
  void note_success() const;

 private:
  Account(Header& header, Device device, int card, Size total)
      : header_(&header), device_(device), card_(card), total_(total) {}

  [[nodiscard]] bool has_room(Size bytes) const;

  Header* header_;
  Device device_;
  int card_;  ///< Its place in the header.
  Size total_;
};

}  // namespace gpuherd::cap
