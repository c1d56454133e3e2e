#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "state_file.hpp"

// What the simulated NVML's calls share. Its types are declared apart from gpuherd's own on purpose:
// NVIDIA's Python binding checks these, and these check gpuherd's.

namespace gpuherd::sim::nvml {

enum Code : int {
  success = 0,
  uninitialized = 1,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  driver_not_loaded = 9,
  timeout = 10,
  gpu_is_lost = 15,
  operating_system = 17,
  version_mismatch = 18,
  argument_version_mismatch = 25,
};

/// The slot of a card or a MIG instance, plus one.
enum class Handle : std::uintptr_t {};

constexpr Handle handle_of(int card) { return Handle{static_cast<std::uintptr_t>(card) + 1}; }
constexpr int index_of(Handle handle) { return static_cast<int>(handle) - 1; }

constexpr std::uint64_t not_available = ~std::uint64_t{0};

/// The start of every call: counts it, and hangs or crashes if told to. Null before `nvmlInit`.
StateFile* enter();

/// The cards that this process can see. It numbers them by their place in this list.
std::vector<int> reachable_cards(const Machine& machine);

Code check_card(Machine& machine, Handle handle);
/// The same for a handle that may be a MIG instance's.
Code check_device(Machine& machine, Handle handle);
/// Whether the card tells the size of its memory.
Code check_memory(const Card& card);
Code copy_text(std::string_view text, char* buffer, unsigned size);

/// Calls `body(machine)` under the lock.
template <typename Body>
Code with_machine(Body body) {
  StateFile* file = enter();
  if (file == nullptr) return uninitialized;
  const Transaction machine(*file);
  return body(*machine);
}

/// Calls `body(machine, card)` under the lock, if the card answers.
template <typename Body>
Code with_card(Handle handle, Body body) {
  return with_machine([&](Machine& machine) {
    const Code code = check_card(machine, handle);
    return code == success ? body(machine, machine.cards()[index_of(handle)]) : code;
  });
}

/// The same, for the calls that also take the handle of a MIG instance.
template <typename Body>
Code with_device(Handle handle, Body body) {
  return with_machine([&](Machine& machine) {
    const Code code = check_device(machine, handle);
    return code == success ? body(machine, machine.card_slots[index_of(handle)]) : code;
  });
}

/// Stores the answer of a call that has one.
template <typename T, typename Value>
Code answer(T* out, Value value) {
  if (out == nullptr) return invalid_argument;
  *out = static_cast<T>(value);
  return success;
}

}  // namespace gpuherd::sim::nvml
