// Physical memory from `cuMemCreate`. It belongs to no context, and lasts until every handle to it has been
// released and every mapping of it removed.

#include "cap/admission.hpp"
#include "cap/driver.hpp"
#include "cap/hooks.hpp"
#include "cap/locked.hpp"
#include "cap/table.hpp"

namespace gpuherd::cap {
namespace {

/// Blocks have numbers of our own, since a released handle's value can come back while it is still mapped.
using BlockId = std::uint64_t;

struct Block {
  Account account;
  Size bytes;
  int users;  ///< Handles and mappings.
};

struct Reference {
  BlockId block;
  int count;
};

struct Mapping {
  BlockId block;
  std::size_t bytes;
};

/// Locked across each call to the driver, so that it changes in the same order as the driver's own.
struct VirtualMemory {
  Table<Block> blocks;
  Table<Reference> handles;
  Table<Mapping> mappings;
  BlockId last_block = 0;

  void add_handle(Handle handle, BlockId block) {
    Reference* reference = handles.find(handle);
    if (reference == nullptr) reference = handles.add(handle, {block, 0});
    if (reference == nullptr) return;
    ++reference->count;
    ++blocks.find(reference->block)->users;
  }

  void drop_user(BlockId id) {
    Block& block = *blocks.find(id);
    if (--block.users > 0) return;
    block.account.charge(-block.bytes);
    blocks.take(id);
  }

  /// A range may span several mappings. As a rule they adjoin, which saves a search.
  void unmap(Address next, Address end) {
    while (next < end) {
      const std::optional<Mapping> mapping = mappings.take(next);
      if (!mapping) break;
      drop_user(mapping->block);
      next += mapping->bytes;
    }
    if (next >= end) return;
    mappings.erase_if([&](Address start, const Mapping& mapping) {
      if (start < next || start >= end) return false;
      drop_user(mapping.block);
      return true;
    });
  }
};

/// Passes a call on, and if it succeeds has `note` bring the tables up to date.
template <typename Note, typename... Arguments>
Code follow(Note note, Call call, Arguments... arguments) {
  if (!is_capping()) return driver(call, arguments...);
  const Locked<VirtualMemory> memory;
  const Code code = driver(call, arguments...);
  if (code == success) note(*memory);
  return code;
}

}  // namespace

// The properties name the card, and the thread need have no context.
Code cuMemCreate(Handle* handle, std::size_t bytes, const MemoryProperties* properties, std::uint64_t flags) {
  const bool on_card = properties != nullptr && properties->location.is_device();
  const std::optional<Account> account = on_card ? Account::of(properties->location.id) : std::nullopt;
  const auto pass_on = [&] { return driver("cuMemCreate", handle, bytes, properties, flags); };
  if (!account) return pass_on();
  const Code code = admit(*account, size_of(bytes), pass_on);
  if (code != success) return code;

  const Locked<VirtualMemory> memory;
  const BlockId id = ++memory->last_block;
  if (memory->blocks.add(id, {*account, size_of(bytes), 0}) != nullptr) memory->add_handle(*handle, id);
  return success;
}

Code cuMemRetainAllocationHandle(Handle* handle, Address address) {
  const auto note = [&](VirtualMemory& memory) {
    memory.mappings.for_each([&](Address start, const Mapping& mapping) {
      if (address >= start && address - start < mapping.bytes) memory.add_handle(*handle, mapping.block);
    });
  };
  return follow(note, "cuMemRetainAllocationHandle", handle, address);
}

Code cuMemRelease(Handle handle) {
  const auto note = [&](VirtualMemory& memory) {
    Reference* reference = memory.handles.find(handle);
    if (reference == nullptr) return;
    memory.drop_user(reference->block);
    if (--reference->count == 0) memory.handles.take(handle);
  };
  return follow(note, "cuMemRelease", handle);
}

Code cuMemMap(Address address, std::size_t bytes, std::size_t offset, Handle handle, std::uint64_t flags) {
  const auto note = [&](VirtualMemory& memory) {
    const Reference* reference = memory.handles.find(handle);
    if (reference != nullptr && memory.mappings.add(address, {reference->block, bytes}) != nullptr) {
      ++memory.blocks.find(reference->block)->users;
    }
  };
  return follow(note, "cuMemMap", address, bytes, offset, handle, flags);
}

Code cuMemUnmap(Address address, std::size_t bytes) {
  const auto note = [&](VirtualMemory& memory) { memory.unmap(address, address + bytes); };
  return follow(note, "cuMemUnmap", address, bytes);
}

}  // namespace gpuherd::cap
