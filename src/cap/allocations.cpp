#include "cap/allocations.hpp"

#include "cap/admission.hpp"
#include "cap/array_size.hpp"
#include "cap/contexts.hpp"
#include "cap/driver.hpp"
#include "cap/hooks.hpp"
#include "cap/locked.hpp"
#include "cap/table.hpp"

namespace gpuherd::cap {
namespace {

struct Allocation {
  Context owner;
  Size bytes;

  void refund() const { owner.account.charge(-bytes); }
};

/// An array's handle could equal an address on the card.
enum Kind { linear, array, kinds };

using Allocations = Locked<std::array<Table<Allocation>, kinds>>;

void remember(Kind kind, Handle key, const Allocation& allocation) {
  const Allocations allocations;
  Table<Allocation>& table = (*allocations)[kind];
  // If the driver gives an address out again, it was freed by a route that the cap does not see.
  if (const std::optional<Allocation> stale = table.take(key)) stale->refund();
  if (table.add(key, allocation) == nullptr) allocation.refund();
}

/// Makes a call that allocates `bytes` and stores their address or handle in `*key`.
template <typename... Arguments>
Code allocate(Kind kind, Size bytes, Call call, Handle* key, Arguments... arguments) {
  const auto pass_on = [&] { return driver(call, key, arguments...); };
  const std::optional<Context> context = current_context();
  if (!context) return pass_on();
  const Code code = admit(context->account, bytes, pass_on);
  if (code == success) remember(kind, *key, {*context, bytes});
  return code;
}

template <typename... Arguments>
Code release(Kind kind, Call call, Handle key, Arguments... arguments) {
  if (!is_capping()) return driver(call, key, arguments...);
  // It is taken out first, since another thread may get the same address before this call has returned.
  const std::optional<Allocation> allocation = (*Allocations())[kind].take(key);
  const Code code = driver(call, key, arguments...);
  if (!allocation) {
    recount_pools();
  } else if (code == success) {
    allocation->refund();
  } else {
    remember(kind, key, *allocation);
  }
  return code;
}

Size area(std::size_t width, std::size_t height) { return size_of(static_cast<__uint128_t>(width) * height); }

}  // namespace

void forget_allocations_of(Handle context) {
  const Allocations allocations;
  for (Table<Allocation>& table : *allocations) {
    table.erase_if([&](Handle, const Allocation& allocation) {
      if (allocation.owner.handle != context) return false;
      allocation.refund();
      return true;
    });
  }
}

Code cuMemAlloc_v2(Address* address, std::size_t bytes) {
  return allocate(linear, size_of(bytes), "cuMemAlloc_v2", address, bytes);
}

Code cuMemAllocManaged(Address* address, std::size_t bytes, unsigned flags) {
  return allocate(linear, size_of(bytes), "cuMemAllocManaged", address, bytes, flags);
}

// The driver chooses the pitch, so the padding can be admitted only afterwards.
Code cuMemAllocPitch_v2(Address* address, std::size_t* pitch, std::size_t width, std::size_t height,
                        unsigned element_bytes) {
  const auto pass_on = [&] {
    return driver("cuMemAllocPitch_v2", address, pitch, width, height, element_bytes);
  };
  const std::optional<Context> context = current_context();
  if (!context) return pass_on();
  const Account& account = context->account;
  const Size least = area(width, height);
  if (!make_room(account, least)) return account.note_failure(least, Account::Refuser::cap);
  const Code code = pass_on();
  account.settle(least, 0);
  if (code == out_of_memory) account.note_failure(least, Account::Refuser::driver);
  if (code != success) return code;

  const Size bytes = area(*pitch, height);
  if (admit(account, bytes, [] { return success; }) != success) {
    driver("cuMemFree_v2", *address);
    return out_of_memory;
  }
  remember(linear, *address, {*context, bytes});
  return success;
}

// Each of these frees plain memory and memory from a pool alike.
Code cuMemFree_v2(Address address) { return release(linear, "cuMemFree_v2", address); }
Code cuMemFreeAsync(Address address, Handle stream) {
  return release(linear, "cuMemFreeAsync", address, stream);
}
Code cuMemFreeAsync_ptsz(Address address, Handle stream) {
  return release(linear, "cuMemFreeAsync_ptsz", address, stream);
}

Code cuArrayCreate_v2(Handle* handle, const ArrayShape* shape) {
  const Size bytes =
      shape ? array_size({shape->width, shape->height, 0, shape->format, shape->channels, 0}, 1) : 0;
  return allocate(array, bytes, "cuArrayCreate_v2", handle, shape);
}

Code cuArray3DCreate_v2(Handle* handle, const ArrayShape3D* shape) {
  return allocate(array, shape ? array_size(*shape, 1) : 0, "cuArray3DCreate_v2", handle, shape);
}

Code cuMipmappedArrayCreate(Handle* handle, const ArrayShape3D* shape, unsigned levels) {
  return allocate(array, shape ? array_size(*shape, levels) : 0, "cuMipmappedArrayCreate", handle, shape,
                  levels);
}

Code cuArrayDestroy(Handle handle) { return release(array, "cuArrayDestroy", handle); }
Code cuMipmappedArrayDestroy(Handle handle) { return release(array, "cuMipmappedArrayDestroy", handle); }

}  // namespace gpuherd::cap
