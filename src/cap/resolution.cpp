// Gives a program the cap's hooks when it asks for the driver's functions by name, as the CUDA runtime does.

#include <dlfcn.h>

#include <cstring>

#include "cap/driver.hpp"
#include "cap/hooks.hpp"
#include "cap/loader.hpp"

namespace gpuherd::cap {
namespace {

struct Hook {
  Call call;
  void* function;
  int since;  ///< The CUDA version that brought this form of the call.
};

#define HOOK(name, since) \
  Hook { #name, reinterpret_cast<void*>(name), since }
const Hook hooks[] = {
    HOOK(cuArray3DCreate_v2, 3020),
    HOOK(cuArrayCreate_v2, 3020),
    HOOK(cuArrayDestroy, 2000),
    HOOK(cuCtxCreate_v2, 3020),
    HOOK(cuCtxCreate_v3, 11040),
    HOOK(cuCtxCreate_v4, 12050),
    HOOK(cuCtxDestroy_v2, 4000),
    HOOK(cuDevicePrimaryCtxRelease, 7000),
    HOOK(cuDevicePrimaryCtxRelease_v2, 11000),
    HOOK(cuDevicePrimaryCtxReset, 7000),
    HOOK(cuDevicePrimaryCtxReset_v2, 11000),
    HOOK(cuDevicePrimaryCtxRetain, 7000),
    HOOK(cuDeviceTotalMem_v2, 3020),
    HOOK(cuGetProcAddress, 11030),
    HOOK(cuGetProcAddress_v2, 12000),
    HOOK(cuMemAllocAsync, 11020),
    HOOK(cuMemAllocAsync_ptsz, 11020),
    HOOK(cuMemAllocFromPoolAsync, 11020),
    HOOK(cuMemAllocFromPoolAsync_ptsz, 11020),
    HOOK(cuMemAllocManaged, 6000),
    HOOK(cuMemAllocPitch_v2, 3020),
    HOOK(cuMemAlloc_v2, 3020),
    HOOK(cuMemCreate, 10020),
    HOOK(cuMemFreeAsync, 11020),
    HOOK(cuMemFreeAsync_ptsz, 11020),
    HOOK(cuMemFree_v2, 3020),
    HOOK(cuMemGetInfo_v2, 3020),
    HOOK(cuMemMap, 10020),
    HOOK(cuMemPoolCreate, 11020),
    HOOK(cuMemPoolDestroy, 11020),
    HOOK(cuMemPoolTrimTo, 11020),
    HOOK(cuMemRelease, 10020),
    HOOK(cuMemRetainAllocationHandle, 11000),
    HOOK(cuMemUnmap, 10020),
    HOOK(cuMipmappedArrayCreate, 5000),
    HOOK(cuMipmappedArrayDestroy, 5000),
};
#undef HOOK

const Hook* hook_named(const char* name) {
  // Nearly every name is ruled out without a call to libc, which the asker may be about to wrap.
  if (name == nullptr || name[0] != 'c' || name[1] != 'u' || name[2] < 'A' || name[2] > 'Z') return nullptr;
  for (const Hook& hook : hooks) {
    if (std::strcmp(hook.call.name(), name) == 0) return &hook;
  }
  return nullptr;
}

/// Every path ends with a lookup that has the same outcome as ours, so that `dlerror` agrees.
void* dlsym_of_hooked_name(void* handle, const char* name) {
  const Hook& hook = *hook_named(name);
  void* const own = own_function(hook.call);
  void* const next = next_function(hook.call);
  void* const found = next_dlsym()(handle, name);
  // Our export must not pass for a driver, or for a call that the driver lacks.
  if (found == hook.function && next == nullptr) {
    system_dlsym()(RTLD_NEXT, name);
    return nullptr;
  }
  return found != nullptr && (found == own || found == next) ? hook.function : found;
}

/// Puts a hook in the place of the `function` that the driver has found for a name without its suffix.
/// `ask(version, flags)` repeats the request. A hook fits if its own version gets the same answer, so a
/// form of a call that is newer than the cap is left alone.
template <typename Ask>
void substitute(const char* name, void*& function, Ask ask) {
  constexpr std::uint64_t legacy_stream = 1;
  constexpr std::uint64_t per_thread = 2;
  const std::size_t length = std::strlen(name);
  for (const Hook& hook : hooks) {
    if (std::strncmp(hook.call.name(), name, length) != 0) continue;
    const char* suffix = hook.call.name() + length;
    if (*suffix != '\0' && *suffix != '_') continue;
    if (ask(hook.since, std::strcmp(suffix, "_ptsz") == 0 ? per_thread : legacy_stream) == function) {
      function = hook.function;
      return;
    }
  }
}

template <typename... Status>
Code get_address(Call call, const char* name, void** function, int version, std::uint64_t flags,
                 Status*... status) {
  const Code code = driver(call, name, function, version, flags, status...);
  if (code != success || passing_on || !name || !function || !*function) return code;
  substitute(name, *function, [&](int other_version, std::uint64_t other_flags) {
    void* other = nullptr;
    driver(call, name, &other, other_version, other_flags, static_cast<Status*>(nullptr)...);
    return other;
  });
  return code;
}

}  // namespace

Code cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  return get_address("cuGetProcAddress", name, function, version, flags);
}

Code cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags, int* status) {
  return get_address("cuGetProcAddress_v2", name, function, version, flags, status);
}

/// Which function is to answer a call of `dlsym`.
extern "C" [[gnu::used]] Lookup gpuherd_choose_dlsym(void* handle, const char* name) {
  return handle != RTLD_NEXT && hook_named(name) != nullptr ? dlsym_of_hooked_name : next_dlsym();
}

}  // namespace gpuherd::cap
