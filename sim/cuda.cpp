// The part of the CUDA driver API that a program needs to open a card, hold memory and keep it busy.

#include <pthread.h>

#include <charconv>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "cuda_context.hpp"
#include "visible_devices.hpp"

namespace gpuherd::sim::cuda {
namespace {

constexpr int nvml_version_mismatch = 18;

std::mutex call_lock;  // One call at a time, in each process.
std::unique_ptr<StateFile> file;
std::vector<Context> devices;  // By ordinal.
thread_local Context* current = nullptr;

/// As with the real driver, a child forked after `cuInit` cannot use its parent's contexts.
void abandon_contexts() {
  for (Context& context : devices) context.abandon();
}

template <typename T, typename Value>
Code answer(T* out, Value value) {
  if (out == nullptr) return invalid_value;
  *out = static_cast<T>(value);
  return success;
}

template <typename Body>
Code with_driver(Body body) {
  const std::scoped_lock hold(call_lock);
  return file ? body() : not_initialized;
}

template <typename Body>
Code with_device(int ordinal, Body body) {
  return with_driver([&] {
    if (ordinal < 0 || ordinal >= std::ssize(devices)) return invalid_device;
    return body(devices[ordinal], file->unlocked().card_slots[devices[ordinal].card()]);
  });
}

template <typename Body>
Code with_current(Body body) {
  return with_driver([&] {
    const Code code = current == nullptr ? invalid_context : current->check();
    return code == success ? body(*current) : code;
  });
}

std::int64_t usable_bytes(const Card& card) { return card.total_bytes - card.reserved_bytes; }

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
  for (const int card : visible_devices(machine->cards(), std::getenv("CUDA_VISIBLE_DEVICES"),
                                        std::getenv("CUDA_DEVICE_ORDER"))) {
    devices.emplace_back(*opened, card, static_cast<int>(devices.size()));
  }
  if (devices.empty()) return no_device;
  file = std::move(opened);
  ::pthread_atfork(nullptr, nullptr, abandon_contexts);
  return success;
}

Code cuDriverGetVersion(int* version) { return answer(version, 13'000); }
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

[[gnu::alias("cuDeviceGetUuid_v2")]] Code cuDeviceGetUuid(std::array<std::uint8_t, 16>*, int);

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

Code cuCtxCreate_v2(Context** out, unsigned /*flags*/, int device) {
  const Code code = cuDevicePrimaryCtxRetain(out, device);
  if (code == success) current = *out;
  return code;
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

Code cuMemAlloc_v2(Address* address, std::size_t bytes) {
  return with_current([&](Context& context) {
    return address == nullptr ? invalid_value : context.allocate(bytes, *address);
  });
}

Code cuMemFree_v2(Address address) {
  return with_driver([&] {
    for (Context& context : devices) {
      if (context.free(address) == success) return success;
    }
    return invalid_value;
  });
}

Code cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return with_current([&](Context& context) {
    const Transaction machine(*file);
    if (free != nullptr) answer(free, machine->free_bytes(context.card()));
    if (total != nullptr) answer(total, usable_bytes(machine->card_slots[context.card()]));
    return success;
  });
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
  return with_current([](Context& context) { return context.synchronize(); });
}

}  // extern "C"
}  // namespace gpuherd::sim::cuda
