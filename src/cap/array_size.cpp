#include "cap/array_size.hpp"

namespace gpuherd::cap {
namespace {

// Flags of an array. With the first two, its depth counts layers, which a mipmap does not halve. With the
// last two, its memory is mapped later, from `cuMemCreate`.
constexpr unsigned layered = 0x01;
constexpr unsigned cubemap = 0x04;
constexpr unsigned sparse = 0x40;
constexpr unsigned deferred = 0x80;

/// By the values of CUarray_format.
double element_bytes(int format, unsigned channels) {
  switch (format) {
    case 0x01:  // 8-bit integers
    case 0x08:
    case 0xc0 ... 0xc2:
    case 0xc6 ... 0xc8: return 1.0 * channels;
    case 0x02:  // 16-bit integers and floats
    case 0x09:
    case 0x10:
    case 0xc3 ... 0xc5:
    case 0xc9 ... 0xcb: return 2.0 * channels;
    case 0x03:  // 32-bit integers and floats
    case 0x0a:
    case 0x20: return 4.0 * channels;
    case 0x91:  // BC1 and BC4
    case 0x92:
    case 0x97:
    case 0x98: return 0.5;
    default: return 1;  // The other compressed formats, and no more than any video format.
  }
}

}  // namespace

Size array_size(const ArrayShape3D& shape, unsigned levels) {
  if ((shape.flags & (sparse | deferred)) != 0) return 0;
  const bool has_layers = (shape.flags & (layered | cubemap)) != 0;
  const auto extent = [](std::size_t full, unsigned level) {
    return static_cast<double>(std::max<std::size_t>(full >> level, 1));
  };
  double elements = 0;
  for (unsigned level = 0; level < std::clamp(levels, 1U, 64U); ++level) {
    elements += extent(shape.width, level) * extent(shape.height, level) *
                extent(shape.depth, has_layers ? 0 : level);
  }
  return size_of(elements * element_bytes(shape.format, shape.channels));
}

}  // namespace gpuherd::cap
