// Physical memory that a program maps itself. It lasts until its handles and its mappings are all gone.
// The card must have an open context, which need not be current. Unlike the real thing, it ends with that
// too.

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "cuda_driver.hpp"

namespace gpuherd::sim::cuda {
namespace {

constexpr std::size_t granularity = std::size_t{2} << 20;

struct Block {
  Context* context = nullptr;  ///< None if it is on the host.
  Address address = 0;
  std::size_t bytes = 0;

  ~Block() {
    if (context != nullptr) context->free(address);
  }
};

struct Mapping {
  std::shared_ptr<Block> block;
  std::size_t bytes = 0;
};

// Never destroyed, so that no block outlives the contexts at exit. A handle is a block's own address.
auto& handles = *new std::multimap<const Block*, std::shared_ptr<Block>>;
auto& mappings = *new std::map<Address, Mapping>;
Address next_range = Address{0x5a} << 40;

bool is_whole(std::size_t bytes) { return bytes > 0 && bytes % granularity == 0; }

Code give_handle(const Block** handle, const std::shared_ptr<Block>& block) {
  return answer(handle, handles.emplace(block.get(), block)->first);
}

}  // namespace

extern "C" {

Code cuMemGetAllocationGranularity(std::size_t* bytes, const MemoryProperties*, int /*option*/) {
  return answer(bytes, granularity);
}

Code cuMemAddressReserve(Address* address, std::size_t bytes, std::size_t /*alignment*/, Address /*hint*/,
                         std::uint64_t /*flags*/) {
  return with_driver([&] {
    return is_whole(bytes) ? answer(address, std::exchange(next_range, next_range + bytes)) : invalid_value;
  });
}

Code cuMemAddressFree(Address, std::size_t bytes) { return is_whole(bytes) ? success : invalid_value; }

Code cuMemCreate(const Block** handle, std::size_t bytes, const MemoryProperties* properties,
                 std::uint64_t /*flags*/) {
  if (handle == nullptr || properties == nullptr || !is_whole(bytes)) return invalid_value;
  const auto block = std::make_shared<Block>();
  block->bytes = bytes;
  if (!properties->is_on_device()) return with_driver([&] { return give_handle(handle, block); });
  return with_device(properties->location_id, [&](Context& context, Card&) {
    if (const Code code = context.check(); code != success) return code;
    if (const Code code = context.allocate(bytes, block->address); code != success) return code;
    block->context = &context;
    return give_handle(handle, block);
  });
}

Code cuMemRetainAllocationHandle(const Block** handle, Address address) {
  return with_driver([&] {
    const auto found = std::ranges::find_if(mappings, [&](const auto& entry) {
      return address >= entry.first && address - entry.first < entry.second.bytes;
    });
    if (handle == nullptr || found == mappings.end()) return invalid_value;
    return give_handle(handle, found->second.block);
  });
}

Code cuMemRelease(const Block* handle) {
  return with_driver([&] { return handles.extract(handle) ? success : invalid_value; });
}

Code cuMemMap(Address address, std::size_t bytes, std::size_t offset, const Block* handle,
              std::uint64_t /*flags*/) {
  return with_driver([&] {
    const auto found = handles.find(handle);
    if (found == handles.end() || offset != 0 || bytes != handle->bytes) return invalid_value;
    return mappings.emplace(address, Mapping{found->second, bytes}).second ? success : invalid_value;
  });
}

Code cuMemUnmap(Address address, std::size_t bytes) {
  return with_driver([&] {
    if (!mappings.contains(address)) return invalid_value;
    mappings.erase(mappings.find(address), mappings.lower_bound(address + bytes));
    return success;
  });
}

}  // extern "C"

static const Offer offer{SIM_ENTRY(cuMemGetAllocationGranularity, 10020),
                         SIM_ENTRY(cuMemAddressReserve, 10020),
                         SIM_ENTRY(cuMemAddressFree, 10020),
                         SIM_ENTRY(cuMemCreate, 10020),
                         SIM_ENTRY(cuMemRetainAllocationHandle, 11000),
                         SIM_ENTRY(cuMemRelease, 10020),
                         SIM_ENTRY(cuMemMap, 10020),
                         SIM_ENTRY(cuMemUnmap, 10020)};

}  // namespace gpuherd::sim::cuda
