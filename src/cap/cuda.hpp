#pragma once

#include <cstddef>
#include <cstdint>

// As much of the CUDA driver's ABI as the cap reads. Where only a structure's first members are needed,
// the rest are left out.

namespace gpuherd::cap {

enum Code : int { success = 0, out_of_memory = 2, not_found = 500 };

using Device = int;
using Address = std::uint64_t;
/// Any of the driver's opaque values: a context, stream, pool, array or block of physical memory.
using Handle = std::uint64_t;

/// What a null stream means to a call whose name ends in `_ptsz`.
constexpr Handle per_thread_stream = 2;

struct Location {
  int type;
  Device id;

  [[nodiscard]] bool is_device() const { return type == 1; }
};

/// Both CUmemAllocationProp and CUmemPoolProps begin so.
struct MemoryProperties {
  int type;
  int handle_types;
  Location location;
};

enum class PoolAttribute : int { release_threshold = 4, reserved = 5, used = 7 };

struct ArrayShape {
  std::size_t width;
  std::size_t height;
  int format;
  unsigned channels;
};

struct ArrayShape3D {
  std::size_t width;
  std::size_t height;
  std::size_t depth;
  int format;
  unsigned channels;
  unsigned flags;
};

}  // namespace gpuherd::cap
