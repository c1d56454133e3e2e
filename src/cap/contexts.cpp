#include "cap/contexts.hpp"

#include "cap/admission.hpp"
#include "cap/allocations.hpp"
#include "cap/driver.hpp"
#include "cap/hooks.hpp"
#include "cap/locked.hpp"
#include "cap/table.hpp"

namespace gpuherd::cap {
namespace {

/// The most that a context is charged. No call gives its size, and the card's free memory cannot be read
/// before there is one. Real ones take 300 MB and more, so this errs in the job's favour: the watchdog sees
/// the rest, whereas too high a charge would fail a job that kept to its share.
constexpr Size context_allowance = Size{256} << 20;

struct Charge {
  Account account;
  Size bytes;
  bool primary;
};

using Contexts = Locked<Table<Charge>>;

/// The allowance, unless the whole card has less in use that the job is not charged for already. Nothing
/// if the context does not answer.
std::optional<Size> estimate(Handle context, const Account& account) {
  const Size held_before = account.held();
  Handle previous = 0;
  std::size_t free = 0;
  std::size_t total = 0;
  driver("cuCtxGetCurrent", &previous);
  driver("cuCtxSetCurrent", context);
  const Code code = driver("cuMemGetInfo_v2", &free, &total);
  driver("cuCtxSetCurrent", previous);
  if (code != success) return std::nullopt;
  const Size held = std::min(held_before, account.held());
  return std::clamp<Size>(size_of(total) - size_of(free) - held, 0, context_allowance);
}

/// Calls `open()`, and charges the context if it is new. If that does not fit, calls `close()` and refuses.
template <typename Open, typename Close>
Code open_context(Handle* context, Device device, bool primary, Open open, Close close) {
  const Code code = open();
  const std::optional<Account> account = Account::of(device);
  if (account && code == out_of_memory) account->note_failure(context_allowance, Account::Refuser::driver);
  if (!account || code != success) return code;

  const Contexts contexts;
  if (contexts->find(*context) != nullptr) return success;
  const Size bytes = estimate(*context, *account).value_or(context_allowance);
  if (admit(*account, bytes, [] { return success; }) != success) {
    close();
    return out_of_memory;
  }
  if (contexts->add(*context, {*account, bytes, primary}) == nullptr) account->charge(-bytes);
  return success;
}

template <typename... Arguments>
Code create(Call call, Handle* context, Device device, Arguments... arguments) {
  return open_context(
      context, device, false, [&] { return driver(call, context, arguments..., device); },
      [&] { driver("cuCtxDestroy_v2", *context); });
}

/// A context takes its allocations with it, but not what came from pools or from `cuMemCreate`.
void refund(Handle context, const Charge& charge) {
  forget_allocations_of(context);
  charge.account.charge(-charge.bytes);
}

bool has_primary_context(Device device) {
  unsigned flags = 0;
  int active = 1;
  driver("cuDevicePrimaryCtxGetState", device, &flags, &active);
  return active != 0;
}

enum class Ends { always, if_last_user };

Code leave_primary(Call call, Device device, Ends ends) {
  if (!is_capping()) return driver(call, device);
  const Contexts contexts;
  const Code code = driver(call, device);
  if (code != success || (ends == Ends::if_last_user && has_primary_context(device))) return code;
  contexts->erase_if([&](Handle context, const Charge& charge) {
    const bool ended = charge.primary && charge.account.device() == device;
    if (ended) refund(context, charge);
    return ended;
  });
  return code;
}

}  // namespace

std::optional<Context> current_context() {
  Handle context = 0;
  if (!is_capping() || driver("cuCtxGetCurrent", &context) != success || context == 0) return std::nullopt;
  const Contexts contexts;
  if (const Charge* known = contexts->find(context)) return Context{context, known->account};

  Device device = 0;
  if (driver("cuCtxGetDevice", &device) != success) return std::nullopt;
  const std::optional<Account> account = Account::of(device);
  if (!account) return std::nullopt;
  // The runtime can open the primary context through tables that the driver does not document.
  const std::optional<Size> bytes = estimate(context, *account);
  if (bytes && contexts->add(context, {*account, *bytes, true}) != nullptr) account->charge(*bytes);
  return Context{context, *account};
}

std::optional<Device> device_of_stream(Handle stream) {
  const std::optional<Context> current = current_context();
  Handle context = 0;
  if (driver("cuStreamGetCtx", stream, &context) == success) {
    const Contexts contexts;
    if (const Charge* known = contexts->find(context)) return known->account.device();
  }
  return current ? std::optional(current->account.device()) : std::nullopt;
}

Code cuDevicePrimaryCtxRetain(Handle* context, Device device) {
  return open_context(
      context, device, true, [&] { return driver("cuDevicePrimaryCtxRetain", context, device); },
      [&] { driver("cuDevicePrimaryCtxRelease_v2", device); });
}

Code cuCtxCreate_v2(Handle* context, unsigned flags, Device device) {
  return create("cuCtxCreate_v2", context, device, flags);
}

Code cuCtxCreate_v3(Handle* context, void* affinities, int count, unsigned flags, Device device) {
  return create("cuCtxCreate_v3", context, device, affinities, count, flags);
}

Code cuCtxCreate_v4(Handle* context, void* parameters, unsigned flags, Device device) {
  return create("cuCtxCreate_v4", context, device, parameters, flags);
}

Code cuDevicePrimaryCtxRelease(Device device) {
  return leave_primary("cuDevicePrimaryCtxRelease", device, Ends::if_last_user);
}
Code cuDevicePrimaryCtxRelease_v2(Device device) {
  return leave_primary("cuDevicePrimaryCtxRelease_v2", device, Ends::if_last_user);
}
Code cuDevicePrimaryCtxReset(Device device) {
  return leave_primary("cuDevicePrimaryCtxReset", device, Ends::always);
}
Code cuDevicePrimaryCtxReset_v2(Device device) {
  return leave_primary("cuDevicePrimaryCtxReset_v2", device, Ends::always);
}

Code cuCtxDestroy_v2(Handle context) {
  if (!is_capping()) return driver("cuCtxDestroy_v2", context);
  const Contexts contexts;
  const Code code = driver("cuCtxDestroy_v2", context);
  if (code != success) return code;
  if (const std::optional<Charge> charge = contexts->take(context)) refund(context, *charge);
  return code;
}

}  // namespace gpuherd::cap
