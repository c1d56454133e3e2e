#pragma once

#include <initializer_list>
#include <mutex>
#include <string_view>
#include <vector>

#include "cuda_context.hpp"

// What the simulated CUDA driver's calls share. Its types are declared apart from the memory cap's on
// purpose.

namespace gpuherd::sim::cuda {

inline std::mutex call_lock;  ///< One call at a time, in each process.
inline std::unique_ptr<StateFile> file;
inline std::vector<Context> devices;  ///< By ordinal.
inline thread_local Context* current = nullptr;

constexpr int driver_version = 13'000;

/// The start of CUmemAllocationProp and of CUmemPoolProps.
struct MemoryProperties {
  int type;
  int handle_types;
  int location_type;
  int location_id;

  [[nodiscard]] bool is_on_device() const { return location_type == 1; }
};

template <typename T, typename Value>
Code answer(T* out, Value value) {
  if (out == nullptr) return invalid_value;
  *out = static_cast<T>(value);
  return success;
}

template <typename Body>
Code with_driver(Body body) {
  const std::scoped_lock hold(call_lock);
  return file ? body() : not_initialized;
}

template <typename Body>
Code with_device(int ordinal, Body body) {
  return with_driver([&] {
    if (ordinal < 0 || ordinal >= std::ssize(devices)) return invalid_device;
    return body(devices[ordinal], file->unlocked().card_slots[devices[ordinal].card()]);
  });
}

template <typename Body>
Code with_current(Body body) {
  return with_driver([&] {
    const Code code = current == nullptr ? invalid_context : current->check();
    return code == success ? body(*current) : code;
  });
}

inline std::int64_t usable_bytes(const Card& card) { return card.total_bytes - card.reserved_bytes; }

/// False if no pool gave out that address.
bool free_to_pool(Address address);
/// What a synchronisation does: each pool gives back the spare memory beyond its release threshold.
void release_spare_memory();

/// One form of a call, for `cuGetProcAddress`.
struct Entry {
  std::string_view symbol;
  void* function;
  int since;  ///< The CUDA version that brought it.
};

/// Each file has one, which makes its calls known as the library loads.
struct Offer {
  Offer(std::initializer_list<Entry> entries);
};

#define SIM_ENTRY(symbol, since) \
  Entry { #symbol, reinterpret_cast<void*>(symbol), since }

}  // namespace gpuherd::sim::cuda
