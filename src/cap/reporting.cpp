// What a job is told of a card's memory. Frameworks size their first allocation by it.

#include "cap/contexts.hpp"
#include "cap/driver.hpp"
#include "cap/hooks.hpp"
#include "cap/pools.hpp"

namespace gpuherd::cap {

// Either argument may be null: OptiX asks for one figure alone.
Code cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  const Code code = driver("cuMemGetInfo_v2", free, total);
  const std::optional<Context> context = code == success ? current_context() : std::nullopt;
  if (!context) return code;
  const Account& account = context->account;
  if (total != nullptr) *total = account.apparent_size(*total);
  if (const std::optional<Size> limit = account.limit(); limit && free != nullptr) {
    recount_pools();
    *free = std::clamp<Size>(*limit - account.held(), 0, size_of(*free));
  }
  return code;
}

Code cuDeviceTotalMem_v2(std::size_t* total, Device device) {
  const Code code = driver("cuDeviceTotalMem_v2", total, device);
  const std::optional<Account> account = code == success ? Account::of(device) : std::nullopt;
  if (account && total != nullptr) *total = account->apparent_size(*total);
  return code;
}

}  // namespace gpuherd::cap
