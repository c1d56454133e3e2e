// Stream-ordered pools. Every stream is the current context's, and a free takes effect at once.

#include <algorithm>
#include <list>
#include <map>

#include "cuda_driver.hpp"

namespace gpuherd::sim::cuda {
namespace {

/// A pool takes the card's memory in multiples of this.
constexpr std::uint64_t step_bytes = std::uint64_t{32} << 20;

enum Attribute : int { release_threshold = 4, reserved_now = 5, used_now = 7 };

struct Pool {
  Context* context = nullptr;  ///< None if it is on the host.
  bool is_default = false;
  std::uint64_t threshold = 0;
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  std::map<Address, std::uint64_t> extents;      ///< What it has from the card.
  std::map<Address, std::uint64_t> allocations;  ///< What it has given out.

  Code allocate(Address* address, std::uint64_t bytes) {
    static Address next_address = Address{0x4a} << 40;
    if (address == nullptr || bytes == 0) return invalid_value;
    if (context != nullptr && bytes > reserved - used) {
      const std::uint64_t lacking = bytes - (reserved - used);
      const std::uint64_t growth = std::max(lacking, (lacking + step_bytes - 1) / step_bytes * step_bytes);
      Address extent = 0;
      if (const Code code = context->check(); code != success) return code;
      if (const Code code = context->allocate(growth, extent); code != success) return code;
      reserved += extents[extent] = growth;
    }
    *address = next_address += step_bytes;
    used += allocations[*address] = bytes;
    return success;
  }

  void trim_to(std::uint64_t keep) {
    std::erase_if(extents, [&](const auto& extent) {
      if (reserved - extent.second < std::max(keep, used)) return false;
      context->free(extent.first);
      reserved -= extent.second;
      return true;
    });
  }
};

std::list<Pool> pools;

Pool& default_pool(Context& context) {
  const auto found = std::ranges::find_if(
      pools, [&](const Pool& pool) { return pool.is_default && pool.context == &context; });
  return found != pools.end() ? *found : pools.emplace_back(Pool{.context = &context, .is_default = true});
}

template <typename Body>
Code with_pool(Pool* pool, Body body) {
  return with_driver([&] {
    return std::ranges::any_of(pools, [&](const Pool& known) { return &known == pool; }) ? body()
                                                                                         : invalid_value;
  });
}

}  // namespace

bool free_to_pool(Address address) {
  for (Pool& pool : pools) {
    if (const auto allocation = pool.allocations.extract(address))
      return pool.used -= allocation.mapped(), true;
  }
  return false;
}

void release_spare_memory() {
  for (Pool& pool : pools) pool.trim_to(pool.threshold);
}

extern "C" {

Code cuMemFree_v2(Address address);
Code cuCtxSynchronize();

Code cuDeviceGetDefaultMemPool(Pool** pool, int device) {
  return with_device(device, [&](Context& context, Card&) { return answer(pool, &default_pool(context)); });
}

Code cuDeviceGetMemPool(Pool** pool, int device) { return cuDeviceGetDefaultMemPool(pool, device); }

Code cuMemPoolCreate(Pool** pool, const MemoryProperties* properties) {
  if (pool == nullptr || properties == nullptr) return invalid_value;
  if (!properties->is_on_device()) return with_driver([&] { return answer(pool, &pools.emplace_back()); });
  return with_device(properties->location_id, [&](Context& context, Card&) {
    return answer(pool, &pools.emplace_back(Pool{.context = &context}));
  });
}

Code cuMemPoolDestroy(Pool* pool) {
  return with_pool(pool, [&] {
    if (pool->is_default) return invalid_value;
    pool->used = 0;
    pool->trim_to(0);
    pools.remove_if([&](const Pool& known) { return &known == pool; });
    return success;
  });
}

Code cuMemPoolTrimTo(Pool* pool, std::size_t keep) {
  return with_pool(pool, [&] { return pool->trim_to(keep), success; });
}

Code cuMemPoolSetAttribute(Pool* pool, Attribute attribute, const std::uint64_t* value) {
  return with_pool(pool, [&] {
    return attribute == release_threshold && value != nullptr ? answer(&pool->threshold, *value)
                                                              : invalid_value;
  });
}

Code cuMemPoolGetAttribute(Pool* pool, Attribute attribute, std::uint64_t* value) {
  return with_pool(pool, [&] {
    switch (attribute) {
      case release_threshold: return answer(value, pool->threshold);
      case reserved_now: return answer(value, pool->reserved);
      case used_now: return answer(value, pool->used);
    }
    return invalid_value;
  });
}

Code cuMemAllocAsync(Address* address, std::size_t bytes, void* /*stream*/) {
  return with_current([&](Context& context) { return default_pool(context).allocate(address, bytes); });
}

Code cuMemAllocFromPoolAsync(Address* address, std::size_t bytes, Pool* pool, void* /*stream*/) {
  return with_pool(pool, [&] { return pool->allocate(address, bytes); });
}

Code cuMemFreeAsync(Address address, void* /*stream*/) { return cuMemFree_v2(address); }
Code cuStreamSynchronize(void* /*stream*/) { return cuCtxSynchronize(); }

// As in the real driver, these have addresses of their own.
Code cuMemAllocAsync_ptsz(Address* address, std::size_t bytes, void* stream) {
  return cuMemAllocAsync(address, bytes, stream);
}
Code cuMemAllocFromPoolAsync_ptsz(Address* address, std::size_t bytes, Pool* pool, void* stream) {
  return cuMemAllocFromPoolAsync(address, bytes, pool, stream);
}
Code cuMemFreeAsync_ptsz(Address address, void* stream) { return cuMemFreeAsync(address, stream); }

}  // extern "C"

static const Offer offer{SIM_ENTRY(cuDeviceGetDefaultMemPool, 11020),
                         SIM_ENTRY(cuDeviceGetMemPool, 11020),
                         SIM_ENTRY(cuMemPoolCreate, 11020),
                         SIM_ENTRY(cuMemPoolDestroy, 11020),
                         SIM_ENTRY(cuMemPoolTrimTo, 11020),
                         SIM_ENTRY(cuMemPoolSetAttribute, 11020),
                         SIM_ENTRY(cuMemPoolGetAttribute, 11020),
                         SIM_ENTRY(cuMemAllocAsync, 11020),
                         SIM_ENTRY(cuMemAllocAsync_ptsz, 11020),
                         SIM_ENTRY(cuMemAllocFromPoolAsync, 11020),
                         SIM_ENTRY(cuMemAllocFromPoolAsync_ptsz, 11020),
                         SIM_ENTRY(cuMemFreeAsync, 11020),
                         SIM_ENTRY(cuMemFreeAsync_ptsz, 11020),
                         SIM_ENTRY(cuStreamSynchronize, 2000)};

}  // namespace gpuherd::sim::cuda
