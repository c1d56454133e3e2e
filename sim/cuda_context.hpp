#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "state_file.hpp"

namespace gpuherd::sim::cuda {

enum Code : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  device_unavailable = 46,
  no_device = 100,
  invalid_device = 101,
  invalid_context = 201,
  driver_mismatch = 803,
  unknown = 999,
};

using Address = std::uint64_t;

/// This process's presence on one card. However many contexts it makes there, they are this one.
class Context {
 public:
  Context(StateFile& file, int card, int ordinal) : file_(file), card_(card), ordinal_(ordinal) {}

  [[nodiscard]] int card() const { return card_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  /// Whether it is open, on a card that answers.
  [[nodiscard]] Code check() const;

  /// The first of these opens it, at the card's cost of a context, and the last frees all it holds.
  Code retain();
  Code release();
  /// In a forked child: lets go of the parent's lease, so that the memory ends with the parent.
  void abandon();

  Code allocate(std::size_t bytes, Address& address);
  Code free(Address address);

  void launch(Clock::duration work) { backlog_ += work; }
  /// Returns when the card has given this context the time that its kernels need.
  Code synchronize();

 private:
  Code open();

  StateFile& file_;
  int card_;
  int ordinal_;
  int users_ = 0;
  Transaction::Seat seat_;
  std::map<Address, std::int64_t> allocations_;
  Clock::duration backlog_{};
};

}  // namespace gpuherd::sim::cuda
