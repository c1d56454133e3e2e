// Memory that belongs to a context: plain, pitched and managed allocations, and arrays.

#include <algorithm>
#include <map>

#include "cuda_driver.hpp"

namespace gpuherd::sim::cuda {
namespace {

constexpr std::size_t pitch_alignment = 512;

/// The address of each managed allocation's part on the card, or 0 if it has none.
std::map<Address, Address> managed;
Address next_managed = Address{0x6a} << 40;

struct ArrayShape {
  std::size_t width, height;
  int format;
  unsigned channels;
};

struct ArrayShape3D {
  std::size_t width, height, depth;
  int format;
  unsigned channels, flags;
};

/// Zero for all but the formats of plain integers and floats.
std::size_t channel_bytes(int format) {
  if (format == 0x01 || format == 0x08) return 1;
  if (format == 0x02 || format == 0x09 || format == 0x10) return 2;
  return format == 0x03 || format == 0x0a || format == 0x20 ? 4 : 0;
}

Code allocate(Address* address, std::size_t bytes) {
  return with_current([&](Context& context) {
    return address == nullptr ? invalid_value : context.allocate(bytes, *address);
  });
}

Code free_on_card(Address address) {
  for (Context& context : devices) {
    if (context.free(address) == success) return success;
  }
  return invalid_value;
}

}  // namespace

extern "C" {

Code cuMemAlloc_v2(Address* address, std::size_t bytes) { return allocate(address, bytes); }

Code cuMemAllocPitch_v2(Address* address, std::size_t* pitch, std::size_t width, std::size_t height,
                        unsigned /*element_bytes*/) {
  if (pitch == nullptr) return invalid_value;
  *pitch = (width + pitch_alignment - 1) / pitch_alignment * pitch_alignment;
  return allocate(address, *pitch * height);
}

/// As if it were all touched at once: it takes what the card has free, and the rest stays on the host.
Code cuMemAllocManaged(Address* address, std::size_t bytes, unsigned /*flags*/) {
  return with_current([&](Context& context) {
    if (address == nullptr || bytes == 0) return invalid_value;
    const std::size_t free = Transaction(*file)->free_bytes(context.card());
    *address = next_managed += pitch_alignment;
    context.allocate(std::min(bytes, free), managed[*address]);
    return success;
  });
}

Code cuMemFree_v2(Address address) {
  return with_driver([&] {
    if (const auto allocation = managed.extract(address)) return free_on_card(allocation.mapped()), success;
    return free_to_pool(address) ? success : free_on_card(address);
  });
}

/// An array's handle is its address.
Code cuMipmappedArrayCreate(Address* array, const ArrayShape3D* shape, unsigned levels) {
  if (shape == nullptr || shape->width == 0) return invalid_value;
  constexpr unsigned layered_or_cubemap = 0x05;
  std::size_t elements = 0;
  for (unsigned level = 0; level < std::clamp(levels, 1U, 32U); ++level) {
    const auto halved = [&](std::size_t extent) { return std::max<std::size_t>(extent >> level, 1); };
    const std::size_t depth = (shape->flags & layered_or_cubemap) != 0 ? shape->depth : halved(shape->depth);
    elements += halved(shape->width) * halved(shape->height) * depth;
  }
  return allocate(array, elements * shape->channels * channel_bytes(shape->format));
}

Code cuArray3DCreate_v2(Address* array, const ArrayShape3D* shape) {
  return cuMipmappedArrayCreate(array, shape, 1);
}

Code cuArrayCreate_v2(Address* array, const ArrayShape* flat) {
  if (flat == nullptr) return invalid_value;
  const ArrayShape3D shape{flat->width, flat->height, 0, flat->format, flat->channels, 0};
  return cuArray3DCreate_v2(array, &shape);
}

Code cuArrayDestroy(Address array) {
  return with_driver([&] { return free_on_card(array); });
}

Code cuMipmappedArrayDestroy(Address array) { return cuArrayDestroy(array); }

Code cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return with_current([&](Context& context) {
    const Transaction machine(*file);
    if (free != nullptr) answer(free, machine->free_bytes(context.card()));
    if (total != nullptr) answer(total, usable_bytes(machine->card_slots[context.card()]));
    return success;
  });
}

}  // extern "C"

static const Offer offer{SIM_ENTRY(cuMemAlloc_v2, 3020),           SIM_ENTRY(cuMemAllocPitch_v2, 3020),
                         SIM_ENTRY(cuMemAllocManaged, 6000),       SIM_ENTRY(cuMemFree_v2, 3020),
                         SIM_ENTRY(cuMipmappedArrayCreate, 5000),  SIM_ENTRY(cuArray3DCreate_v2, 3020),
                         SIM_ENTRY(cuArrayCreate_v2, 3020),        SIM_ENTRY(cuArrayDestroy, 2000),
                         SIM_ENTRY(cuMipmappedArrayDestroy, 5000), SIM_ENTRY(cuMemGetInfo_v2, 3020)};

}  // namespace gpuherd::sim::cuda
