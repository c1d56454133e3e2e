// The part of the CUDA driver API that a program needs to open a card and keep it busy.

#include <pthread.h>

#include <charconv>
#include <cstdlib>

#include "cuda_driver.hpp"
#include "visible_devices.hpp"

namespace gpuherd::sim::cuda {
namespace {

constexpr int nvml_version_mismatch = 18;

/// As with the real driver, a child forked after `cuInit` cannot use its parent's contexts.
void abandon_contexts() {
  for (Context& context : devices) context.abandon();
}

std::array<std::uint8_t, 16> uuid_bytes(std::string_view text) {
  std::array<std::uint8_t, 16> bytes{};
  const char* next = text.data() + text.find('-');
  for (std::uint8_t& byte : bytes) {
    if (*next == '-') ++next;
    next = std::from_chars(next, next + 2, byte, 16).ptr;
  }
  return bytes;
}

struct Words {
  const char* name = nullptr;
  const char* meaning = nullptr;
};

Words words_for(Code code) {
  switch (code) {
    case success: return {"CUDA_SUCCESS", "no error"};
    case invalid_value: return {"CUDA_ERROR_INVALID_VALUE", "invalid argument"};
    case out_of_memory: return {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"};
    case not_initialized: return {"CUDA_ERROR_NOT_INITIALIZED", "initialization error"};
    case device_unavailable: return {"CUDA_ERROR_DEVICE_UNAVAILABLE", "the device is busy or unavailable"};
    case no_device: return {"CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"};
    case invalid_device: return {"CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"};
    case invalid_context: return {"CUDA_ERROR_INVALID_CONTEXT", "invalid device context"};
    case driver_mismatch: return {"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "the driver's parts do not match"};
    case unknown: return {"CUDA_ERROR_UNKNOWN", "unknown error"};
  }
  return {};
}

Code answer_words(const char** out, const char* words) {
  return answer(out, words) == success && words != nullptr ? success : invalid_value;
}

}  // namespace

extern "C" {

Code cuInit(unsigned /*flags*/) {
  const std::scoped_lock hold(call_lock);
  if (file) return success;
  std::unique_ptr<StateFile> opened = StateFile::open(std::getenv(state_variable));
  if (!opened) return no_device;
  const Transaction machine(*opened);
  if (const int error = machine->driver.init_error; error != 0) {
    return error == nvml_version_mismatch ? driver_mismatch : no_device;
  }
  static std::unique_ptr<DeviceNodes> nodes;
  nodes = std::make_unique<DeviceNodes>(std::getenv(state_variable), machine->card_count);
  for (const int card : visible_devices(*machine, *nodes, std::getenv("CUDA_VISIBLE_DEVICES"),
                                        std::getenv("CUDA_DEVICE_ORDER"))) {
    devices.emplace_back(*opened, card, static_cast<int>(devices.size()));
  }
  if (devices.empty()) return no_device;
  file = std::move(opened);
  ::pthread_atfork(nullptr, nullptr, abandon_contexts);
  return success;
}

Code cuDriverGetVersion(int* version) { return answer(version, driver_version); }
Code cuGetErrorName(Code code, const char** name) { return answer_words(name, words_for(code).name); }
Code cuGetErrorString(Code code, const char** text) { return answer_words(text, words_for(code).meaning); }

Code cuDeviceGetCount(int* count) {
  return with_driver([&] { return answer(count, devices.size()); });
}

Code cuDeviceGet(int* device, int ordinal) {
  return with_device(ordinal, [&](Context&, Card&) { return answer(device, ordinal); });
}

Code cuDeviceGetName(char* name, int size, int device) {
  return with_device(device, [&](Context&, Card& card) {
    if (name == nullptr || size <= 0) return invalid_value;
    name[card.name.view().copy(name, size - 1)] = '\0';
    return success;
  });
}

Code cuDeviceGetUuid_v2(std::array<std::uint8_t, 16>* uuid, int device) {
  return with_device(device,
                     [&](Context&, Card& card) { return answer(uuid, uuid_bytes(card.uuid.view())); });
}

/// For a MIG instance, this first version gives the UUID of its card.
Code cuDeviceGetUuid(std::array<std::uint8_t, 16>* uuid, int device) {
  return with_device(device, [&](Context& context, Card&) {
    return answer(uuid, uuid_bytes(file->unlocked().whole(context.card()).uuid.view()));
  });
}

Code cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return with_device(device, [&](Context&, Card& card) { return answer(bytes, usable_bytes(card)); });
}

Code cuDevicePrimaryCtxRetain(Context** out, int device) {
  return with_device(device, [&](Context& context, Card&) {
    const Code code = out == nullptr ? invalid_value : context.retain();
    return code == success ? answer(out, &context) : code;
  });
}

Code cuDevicePrimaryCtxRelease_v2(int device) {
  return with_device(device, [](Context& context, Card&) { return context.release(); });
}

/// Unlike the real call, this also forgets who had retained the context.
Code cuDevicePrimaryCtxReset_v2(int device) {
  return with_device(device, [](Context& context, Card&) { return context.abandon(), success; });
}

Code cuDevicePrimaryCtxRelease(int device) { return cuDevicePrimaryCtxRelease_v2(device); }
Code cuDevicePrimaryCtxReset(int device) { return cuDevicePrimaryCtxReset_v2(device); }

Code cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return with_device(device, [&](Context& context, Card&) {
    return answer(flags, 0) == success ? answer(active, context.check() != invalid_context) : invalid_value;
  });
}

Code cuCtxCreate_v2(Context** out, unsigned /*flags*/, int device) {
  const Code code = cuDevicePrimaryCtxRetain(out, device);
  if (code == success) current = *out;
  return code;
}

Code cuCtxCreate_v3(Context** out, void* /*affinities*/, int /*count*/, unsigned flags, int device) {
  return cuCtxCreate_v2(out, flags, device);
}

Code cuCtxCreate_v4(Context** out, void* /*parameters*/, unsigned flags, int device) {
  return cuCtxCreate_v2(out, flags, device);
}

Code cuCtxDestroy_v2(Context* context) {
  return with_driver([&] { return context == nullptr ? invalid_value : context->release(); });
}

Code cuCtxSetCurrent(Context* context) {
  return with_driver([&] { return answer(&current, context); });
}

Code cuCtxGetCurrent(Context** context) {
  return with_driver([&] { return answer(context, current); });
}

Code cuCtxGetDevice(int* device) {
  return with_current([&](Context& context) { return answer(device, context.ordinal()); });
}

/// No code is run, so any image loads and has every function.
Code cuModuleLoadData(void** module, const void* /*image*/) {
  return with_current([&](Context& context) { return answer(module, &context); });
}

Code cuModuleGetFunction(void** function, void* module, const char* /*name*/) {
  return with_current([&](Context&) { return answer(function, module); });
}

/// Each block of the grid takes a microsecond of the card's time.
Code cuLaunchKernel(void* /*function*/, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                    unsigned /*block_x*/, unsigned /*block_y*/, unsigned /*block_z*/,
                    unsigned /*shared_bytes*/, void* /*stream*/, void** /*arguments*/, void** /*extra*/) {
  return with_current([&](Context& context) {
    constexpr double most_blocks = 1e12;
    const double blocks = static_cast<double>(grid_x) * grid_y * grid_z;
    if (blocks == 0 || blocks > most_blocks) return invalid_value;
    context.launch(std::chrono::microseconds(static_cast<std::int64_t>(blocks)));
    return success;
  });
}

Code cuCtxSynchronize() {
  return with_current([](Context& context) {
    release_spare_memory();
    return context.synchronize();
  });
}

}  // extern "C"

static const Offer offer{SIM_ENTRY(cuInit, 2000),
                         SIM_ENTRY(cuDriverGetVersion, 2020),
                         SIM_ENTRY(cuGetErrorName, 6000),
                         SIM_ENTRY(cuGetErrorString, 6000),
                         SIM_ENTRY(cuDeviceGetCount, 2000),
                         SIM_ENTRY(cuDeviceGet, 2000),
                         SIM_ENTRY(cuDeviceGetName, 2000),
                         SIM_ENTRY(cuDeviceGetUuid, 9020),
                         SIM_ENTRY(cuDeviceGetUuid_v2, 11040),
                         SIM_ENTRY(cuDeviceTotalMem_v2, 3020),
                         SIM_ENTRY(cuDevicePrimaryCtxRetain, 7000),
                         SIM_ENTRY(cuDevicePrimaryCtxRelease, 7000),
                         SIM_ENTRY(cuDevicePrimaryCtxRelease_v2, 11000),
                         SIM_ENTRY(cuDevicePrimaryCtxReset, 7000),
                         SIM_ENTRY(cuDevicePrimaryCtxReset_v2, 11000),
                         SIM_ENTRY(cuDevicePrimaryCtxGetState, 7000),
                         SIM_ENTRY(cuCtxCreate_v2, 3020),
                         SIM_ENTRY(cuCtxCreate_v3, 11040),
                         SIM_ENTRY(cuCtxCreate_v4, 12050),
                         SIM_ENTRY(cuCtxDestroy_v2, 4000),
                         SIM_ENTRY(cuCtxSetCurrent, 4000),
                         SIM_ENTRY(cuCtxGetCurrent, 4000),
                         SIM_ENTRY(cuCtxGetDevice, 2000),
                         SIM_ENTRY(cuModuleLoadData, 2000),
                         SIM_ENTRY(cuModuleGetFunction, 2000),
                         SIM_ENTRY(cuLaunchKernel, 4000),
                         SIM_ENTRY(cuCtxSynchronize, 2000)};

}  // namespace gpuherd::sim::cuda
