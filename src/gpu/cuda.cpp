#include "gpu/cuda.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>

namespace gpuherd::gpu {
namespace {

constexpr int out_of_memory = 2;
/// The release that gave `cuMemAlloc` its present form.
constexpr int allocate_version = 3020;

using Uuid = std::array<std::uint8_t, 16>;

template <typename... Args>
auto find(void* library, const char* name) {
  return reinterpret_cast<int (*)(Args...)>(::dlsym(library, name));
}

std::string uuid_text(const Uuid& uuid) {
  std::string text = "GPU";
  for (std::size_t at = 0; at < uuid.size(); ++at) {
    const bool starts_group = at == 0 || at == 4 || at == 6 || at == 8 || at == 10;
    text += strfmt("{}{:02x}", starts_group ? "-" : "", uuid[at]);
  }
  return text;
}

}  // namespace

template <typename... Args>
Status Cuda::call(const char* name, Args... args) const {
  const auto function = find<Args...>(library_, name);
  if (function == nullptr) return failure("libcuda.so.1 lacks {}", name);
  return check(name, function(args...));
}

Status Cuda::check(const char* name, int code) const {
  if (code == 0) return {};
  const char* words = nullptr;
  if (const auto describe = find<int, const char**>(library_, "cuGetErrorName")) describe(code, &words);
  return failure("{} answered {} (CUDA error {})", name, words != nullptr ? words : "with a failure", code);
}

Result<Cuda> Cuda::open() {
  void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return failure("CUDA cannot be loaded: {}", std::string(::dlerror()));
  const Cuda cuda(library);
  GPUHERD_TRY(cuda.call("cuInit", 0U));
  return cuda;
}

Result<std::vector<std::string>> Cuda::uuids() const {
  int count = 0;
  GPUHERD_TRY(call("cuDeviceGetCount", &count));
  std::vector<std::string> uuids;
  for (int number = 0; number < count; ++number) {
    int device = 0;
    Uuid uuid{};
    GPUHERD_TRY(call("cuDeviceGet", &device, number));
    // Only the second version tells the instances of a MIG card apart.
    if (!call("cuDeviceGetUuid_v2", &uuid, device)) GPUHERD_TRY(call("cuDeviceGetUuid", &uuid, device));
    uuids.push_back(uuid_text(uuid));
  }
  return uuids;
}

Status Cuda::enter_first_device() const {
  int device = 0;
  void* context = nullptr;
  GPUHERD_TRY(call("cuDeviceGet", &device, 0));
  GPUHERD_TRY(call("cuDevicePrimaryCtxRetain", &context, device));
  return call("cuCtxSetCurrent", context);
}

Result<bool> Cuda::allocate(Bytes size) const {
  // The CUDA runtime asks the driver for its entry points where it can, so that is the route to try.
  auto allocate = find<std::uint64_t*, std::size_t>(library_, "cuMemAlloc_v2");
  using Out = decltype(&allocate);
  if (const auto resolve = find<const char*, Out, int, std::uint64_t, int*>(library_, "cuGetProcAddress_v2"))
    GPUHERD_TRY(check("cuGetProcAddress", resolve("cuMemAlloc", &allocate, allocate_version, 0, nullptr)));
  if (allocate == nullptr) return failure("libcuda.so.1 lacks cuMemAlloc");

  std::uint64_t address = 0;
  const int code = allocate(&address, static_cast<std::size_t>(size.count));
  if (code == out_of_memory) return false;
  GPUHERD_TRY(check("cuMemAlloc", code));
  return true;
}

}  // namespace gpuherd::gpu
