#pragma once

#include "cap/account.hpp"
#include "cap/pools.hpp"

namespace gpuherd::cap {

/// Reserves `bytes`. Like the driver on a full card, it has pools give back their spare memory before it
/// refuses.
[[nodiscard]] inline bool make_room(const Account& account, Size bytes) {
  return account.reserve(bytes) || (trim_pools(account) && account.reserve(bytes));
}

/// Calls `allocate()` if `bytes` fit under the limit, and charges them if it succeeds.
template <typename Allocate>
Code admit(const Account& account, Size bytes, Allocate allocate) {
  if (!make_room(account, bytes)) return account.note_failure(bytes, Account::Refuser::cap);
  const Code code = allocate();
  account.settle(bytes, code == success ? bytes : 0);
  if (code == success) account.note_success();
  if (code == out_of_memory) account.note_failure(bytes, Account::Refuser::driver);
  return code;
}

}  // namespace gpuherd::cap
