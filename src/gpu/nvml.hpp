#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>

// The part of NVML's ABI that gpuherd uses, declared here so that building needs no CUDA toolkit.

namespace gpuherd::gpu::nvml {

constexpr const char* library_name = "libnvidia-ml.so.1";

/// The codes that gpuherd tells apart. Drivers return many more.
enum class Code : int {
  success = 0,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  driver_not_loaded = 9,
  library_not_found = 12,
  function_not_found = 13,
  operating_system = 17,
  version_mismatch = 18,
  gpu_not_found = 28,
};

using Handle = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;

struct Memory {
  std::uint64_t total, free, used;
};

struct MemoryV2 {
  unsigned version = 2U << 24 | sizeof(MemoryV2);
  std::uint64_t total, reserved, free, used;
};

struct Utilization {
  unsigned gpu, memory;
};

struct ProcessInfo {
  unsigned pid;
  std::uint64_t used_memory;
  unsigned gpu_instance, compute_instance;
};

struct ProcessSample {
  unsigned pid;
  std::uint64_t time_us;
  unsigned sm, memory, encoder, decoder;
};

struct Event {
  Handle device;
  std::uint64_t type, data;
  unsigned gpu_instance, compute_instance;
};

static_assert(sizeof(Memory) == 24 && sizeof(MemoryV2) == 40 && sizeof(ProcessInfo) == 24 &&
              sizeof(ProcessSample) == 32 && sizeof(Event) == 32);

/// One of the library's functions. Where the library lacks it, it answers `function_not_found`.
template <typename... Args>
struct Call {
  Code (*function)(Args...) = nullptr;

  Code operator()(Args... args) const { return function ? function(args...) : Code::function_not_found; }
};

using ProcessList = Call<Handle, unsigned*, ProcessInfo*>;

struct Api {
  Call<> init;
  Call<> shutdown;
  const char* (*error_string)(Code) = nullptr;
  Call<unsigned*> count;
  Call<unsigned, Handle*> handle;
  Call<Handle, char*, unsigned> uuid;
  Call<Handle, char*, unsigned> name;
  Call<Handle, Memory*> memory;

  // A driver may lack any of the rest.
  Call<char*, unsigned> driver_version;
  Call<Handle, unsigned*> minor_number;
  Call<Handle, MemoryV2*> memory_v2;
  Call<Handle, Utilization*> utilization;
  Call<Handle, int*> compute_mode;
  Call<Handle, unsigned*, unsigned*> mig_mode;
  Call<Handle, unsigned*> instance_slots;
  Call<Handle, unsigned, Handle*> instance_handle;
  Call<Handle, unsigned*> gpu_instance_id;
  ProcessList compute_processes;
  ProcessList mps_processes;
  ProcessList graphics_processes;
  Call<Handle, ProcessSample*, unsigned*, std::uint64_t> process_utilization;
  Call<Handle, Handle, int*> common_ancestor;
  Call<Handle, Handle, int, int*> peer_status;
  Call<EventSet*> create_events;
  Call<Handle, std::uint64_t, EventSet> register_events;
  Call<EventSet, Event*, unsigned> next_event;
  Call<EventSet> free_events;

  /// The driver's words for a code, and its number.
  [[nodiscard]] std::string describe(Code code) const;
};

/// Why the library could not be used.
struct Refusal {
  Code code;
  std::string words;
};

/// The library, loaded and initialised.
class Library {
 public:
  /// `name` is found as `dlopen` finds it.
  static std::variant<std::unique_ptr<Library>, Refusal> open(const std::string& name);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  [[nodiscard]] const Api& api() const { return api_; }

 private:
  explicit Library(void* handle) : handle_(handle) {}

  void* handle_;
  Api api_;
  bool initialized_ = false;
};

}  // namespace gpuherd::gpu::nvml
