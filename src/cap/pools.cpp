#include "cap/pools.hpp"

#include "cap/contexts.hpp"
#include "cap/driver.hpp"
#include "cap/hooks.hpp"
#include "cap/locked.hpp"
#include "cap/table.hpp"

namespace gpuherd::cap {
namespace {

struct Pool {
  Account account;
  Size charged = 0;
};

using Pools = Locked<Table<Pool>>;

/// Reading a pool's attributes would otherwise spoil any graph that is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver("cuThreadExchangeStreamCaptureMode", &mode_); }
  ~RelaxedCapture() { driver("cuThreadExchangeStreamCaptureMode", &mode_); }

 private:
  int mode_ = 2;
};

Size read(Handle pool, PoolAttribute attribute) {
  std::uint64_t value = 0;
  driver("cuMemPoolGetAttribute", pool, attribute, &value);
  return size_of(value);
}

/// What is spare beyond the release threshold goes back at the next synchronisation, which the cap does
/// not see. So it does not count.
Size footprint(Handle pool) {
  const Size kept =
      std::min(read(pool, PoolAttribute::reserved), read(pool, PoolAttribute::release_threshold));
  return std::max(read(pool, PoolAttribute::used), kept);
}

void recount(Handle handle, Pool& pool) {
  const RelaxedCapture relaxed;
  const Size now = footprint(handle);
  pool.account.charge(now - pool.charged);
  pool.charged = now;
}

/// Pools that the program made are known already. Any other is a card's default, or not on a card.
std::optional<Account> account_of(Handle pool, Device likely) {
  const Pools pools;
  if (const Pool* known = pools->find(pool)) return known->account;
  for (int turn = 0; turn < max_cards; ++turn) {
    const std::optional<Account> account = Account::of((likely + turn) % max_cards);
    Handle default_pool = 0;
    if (account && driver("cuDeviceGetDefaultMemPool", &default_pool, account->device()) == success &&
        default_pool == pool) {
      return pools->add(pool, {*account}) != nullptr ? account : std::nullopt;
    }
  }
  return std::nullopt;
}

/// The least by which the pool's charge must rise for it to hand out `bytes`.
Size shortfall(Handle handle, Size bytes) {
  const Pools pools;
  const Pool* pool = pools->find(handle);
  return std::max<Size>(read(handle, PoolAttribute::used) + bytes - (pool ? pool->charged : 0), 0);
}

/// Turns a reservation into the pool's new charge. False, with the reservation ended, if the pool has grown
/// by more than that, as a fragmented one does, and the rest does not fit.
bool settle(const Account& account, Handle handle, Size reserved) {
  const Pools pools;
  Pool* pool = pools->find(handle);
  const Size growth = pool == nullptr ? 0 : footprint(handle) - pool->charged;
  const Size rest = std::max<Size>(growth - reserved, 0);
  if (!account.reserve(rest)) {
    account.settle(reserved, 0);
    return false;
  }
  account.settle(reserved + rest, growth);
  if (pool != nullptr) pool->charged += growth;
  return true;
}

template <typename Allocate>
Code admit_to_pool(const Account& account, Handle pool, Handle stream, Address* address, Size bytes,
                   Allocate allocate) {
  // The second try comes after the pools have given back their spare memory.
  for (int tries = 0; tries < 2; ++tries) {
    if (const Size needed = shortfall(pool, bytes); account.reserve(needed)) {
      const Code code = allocate();
      if (code != success) {
        account.settle(needed, 0);
        return code == out_of_memory ? account.note_failure(bytes, Account::Refuser::driver) : code;
      }
      if (settle(account, pool, needed)) {
        account.note_success();
        return success;
      }
      // A pool gives back only what it knows that the stream has done with.
      driver("cuMemFreeAsync", *address, stream);
      driver("cuStreamSynchronize", stream);
    }
    trim_pools(account);
  }
  return account.note_failure(bytes, Account::Refuser::cap);
}

/// With no `pool`, the memory comes from the current pool of the stream's device.
template <typename Allocate>
Code allocate_in_order(Address* address, std::size_t bytes, Handle pool, Handle stream, Allocate allocate) {
  if (!is_capping()) return allocate();
  // In a capture nothing is allocated: the graph takes the memory when it is launched.
  int capturing = 0;
  if (driver("cuStreamIsCapturing", stream, &capturing) == success && capturing != 0) return allocate();
  const RelaxedCapture relaxed;
  const std::optional<Device> device = device_of_stream(stream);
  if (pool == 0 && device) driver("cuDeviceGetMemPool", &pool, *device);
  const std::optional<Account> account = account_of(pool, device.value_or(0));
  return account ? admit_to_pool(*account, pool, stream, address, size_of(bytes), allocate) : allocate();
}

Handle or_per_thread(Handle stream) { return stream == 0 ? per_thread_stream : stream; }

}  // namespace

void recount_pools() { Pools()->for_each(recount); }

bool trim_pools(const Account& account) {
  bool any = false;
  Pools()->for_each([&](Handle handle, Pool& pool) {
    if (pool.account.device() != account.device()) return;
    const RelaxedCapture relaxed;
    driver("cuMemPoolTrimTo", handle, std::size_t{0});
    recount(handle, pool);
    any = true;
  });
  return any;
}

Code cuMemAllocAsync(Address* address, std::size_t bytes, Handle stream) {
  return allocate_in_order(address, bytes, 0, stream,
                           [&] { return driver("cuMemAllocAsync", address, bytes, stream); });
}

Code cuMemAllocAsync_ptsz(Address* address, std::size_t bytes, Handle stream) {
  return allocate_in_order(address, bytes, 0, or_per_thread(stream),
                           [&] { return driver("cuMemAllocAsync_ptsz", address, bytes, stream); });
}

Code cuMemAllocFromPoolAsync(Address* address, std::size_t bytes, Handle pool, Handle stream) {
  return allocate_in_order(address, bytes, pool, stream,
                           [&] { return driver("cuMemAllocFromPoolAsync", address, bytes, pool, stream); });
}

Code cuMemAllocFromPoolAsync_ptsz(Address* address, std::size_t bytes, Handle pool, Handle stream) {
  return allocate_in_order(address, bytes, pool, or_per_thread(stream), [&] {
    return driver("cuMemAllocFromPoolAsync_ptsz", address, bytes, pool, stream);
  });
}

Code cuMemPoolCreate(Handle* pool, const MemoryProperties* properties) {
  const Code code = driver("cuMemPoolCreate", pool, properties);
  if (code != success || !properties->location.is_device()) return code;
  if (const std::optional<Account> account = Account::of(properties->location.id))
    Pools()->add(*pool, {*account});
  return code;
}

Code cuMemPoolTrimTo(Handle pool, std::size_t bytes) {
  const Code code = driver("cuMemPoolTrimTo", pool, bytes);
  if (is_capping()) recount_pools();
  return code;
}

Code cuMemPoolDestroy(Handle pool) {
  if (!is_capping()) return driver("cuMemPoolDestroy", pool);
  const Pools pools;
  const Code code = driver("cuMemPoolDestroy", pool);
  if (code != success) return code;
  if (const std::optional<Pool> gone = pools->take(pool)) gone->account.charge(-gone->charged);
  return code;
}

}  // namespace gpuherd::cap
