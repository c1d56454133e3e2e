#pragma once

#include <array>
#include <string_view>

#include "cap/cuda.hpp"

// Calls to the driver. They are found by name when first needed, so the cap loads with any driver or none.

namespace gpuherd::cap {

inline constexpr std::array driver_calls = {"cuArray3DCreate_v2",
                                            "cuArrayCreate_v2",
                                            "cuArrayDestroy",
                                            "cuCtxCreate_v2",
                                            "cuCtxCreate_v3",
                                            "cuCtxCreate_v4",
                                            "cuCtxDestroy_v2",
                                            "cuCtxGetCurrent",
                                            "cuCtxGetDevice",
                                            "cuCtxSetCurrent",
                                            "cuDeviceGetDefaultMemPool",
                                            "cuDeviceGetMemPool",
                                            "cuDeviceGetUuid",
                                            "cuDeviceGetUuid_v2",
                                            "cuDevicePrimaryCtxGetState",
                                            "cuDevicePrimaryCtxRelease",
                                            "cuDevicePrimaryCtxRelease_v2",
                                            "cuDevicePrimaryCtxReset",
                                            "cuDevicePrimaryCtxReset_v2",
                                            "cuDevicePrimaryCtxRetain",
                                            "cuDeviceTotalMem_v2",
                                            "cuGetProcAddress",
                                            "cuGetProcAddress_v2",
                                            "cuMemAllocAsync",
                                            "cuMemAllocAsync_ptsz",
                                            "cuMemAllocFromPoolAsync",
                                            "cuMemAllocFromPoolAsync_ptsz",
                                            "cuMemAllocManaged",
                                            "cuMemAllocPitch_v2",
                                            "cuMemAlloc_v2",
                                            "cuMemCreate",
                                            "cuMemFreeAsync",
                                            "cuMemFreeAsync_ptsz",
                                            "cuMemFree_v2",
                                            "cuMemGetInfo_v2",
                                            "cuMemMap",
                                            "cuMemPoolCreate",
                                            "cuMemPoolDestroy",
                                            "cuMemPoolGetAttribute",
                                            "cuMemPoolTrimTo",
                                            "cuMemRelease",
                                            "cuMemRetainAllocationHandle",
                                            "cuMemUnmap",
                                            "cuMipmappedArrayCreate",
                                            "cuMipmappedArrayDestroy",
                                            "cuStreamGetCtx",
                                            "cuStreamIsCapturing",
                                            "cuStreamSynchronize",
                                            "cuThreadExchangeStreamCaptureMode"};

/// One of `driver_calls`. Any other name does not compile.
struct Call {
  consteval Call(const char* name) {
    while (std::string_view(driver_calls[index]) != name) ++index;
  }
  [[nodiscard]] const char* name() const { return driver_calls[index]; }

  std::size_t index = 0;
};

/// libcuda's own function. Null if it has none, or the program has not loaded it.
void* own_function(Call call);
/// The function that the program would have called without the cap, which may be another library's.
void* next_function(Call call);

/// Whether this thread is inside a call that the cap has passed on. Another library that wraps the driver
/// may take our hook for the driver's function, and call it from there.
[[gnu::tls_model("initial-exec")]] inline thread_local bool passing_on = false;

/// Looks the driver's functions up, if it is loaded. That takes the loader's lock, so it must come before
/// any of ours.
bool find_driver();

/// The arguments must have exactly the sizes that the driver expects.
template <typename... Arguments>
Code driver(Call call, Arguments... arguments) {
  const bool nested = passing_on;
  void* function = nested ? own_function(call) : next_function(call);
  if (function == nullptr) return not_found;
  passing_on = true;
  const Code code = reinterpret_cast<Code (*)(Arguments...)>(function)(arguments...);
  passing_on = nested;
  return code;
}

}  // namespace gpuherd::cap
