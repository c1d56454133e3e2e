#include "gpu/nvml.hpp"

#include <dlfcn.h>

#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuherd::gpu::nvml {
namespace {

/// Fills `api`, and returns the required names that the library lacks.
std::vector<std::string> bind(void* library, Api& api) {
  std::vector<std::string> missing;
  const auto optional = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(::dlsym(library, name));
  };
  const auto required = [&](auto*& function, const char* name) {
    optional(function, name);
    if (function == nullptr) missing.emplace_back(name);
  };

  required(api.init.function, "nvmlInit_v2");
  required(api.shutdown.function, "nvmlShutdown");
  required(api.error_string, "nvmlErrorString");
  required(api.count.function, "nvmlDeviceGetCount_v2");
  required(api.handle.function, "nvmlDeviceGetHandleByIndex_v2");
  required(api.uuid.function, "nvmlDeviceGetUUID");
  required(api.name.function, "nvmlDeviceGetName");
  required(api.memory.function, "nvmlDeviceGetMemoryInfo");

  optional(api.driver_version.function, "nvmlSystemGetDriverVersion");
  optional(api.minor_number.function, "nvmlDeviceGetMinorNumber");
  optional(api.memory_v2.function, "nvmlDeviceGetMemoryInfo_v2");
  optional(api.utilization.function, "nvmlDeviceGetUtilizationRates");
  optional(api.compute_mode.function, "nvmlDeviceGetComputeMode");
  optional(api.mig_mode.function, "nvmlDeviceGetMigMode");
  optional(api.instance_slots.function, "nvmlDeviceGetMaxMigDeviceCount");
  optional(api.instance_handle.function, "nvmlDeviceGetMigDeviceHandleByIndex");
  optional(api.gpu_instance_id.function, "nvmlDeviceGetGpuInstanceId");
  // Not the newer _v3 calls: the size of their entries differs between drivers.
  optional(api.compute_processes.function, "nvmlDeviceGetComputeRunningProcesses_v2");
  optional(api.mps_processes.function, "nvmlDeviceGetMPSComputeRunningProcesses_v2");
  optional(api.graphics_processes.function, "nvmlDeviceGetGraphicsRunningProcesses_v2");
  optional(api.process_utilization.function, "nvmlDeviceGetProcessUtilization");
  optional(api.common_ancestor.function, "nvmlDeviceGetTopologyCommonAncestor");
  optional(api.peer_status.function, "nvmlDeviceGetP2PStatus");
  optional(api.create_events.function, "nvmlEventSetCreate");
  optional(api.register_events.function, "nvmlDeviceRegisterEvents");
  optional(api.next_event.function, "nvmlEventSetWait_v2");
  optional(api.free_events.function, "nvmlEventSetFree");
  return missing;
}

}  // namespace

std::string Api::describe(Code code) const {
  const char* words = error_string(code);
  return strfmt("{} (NVML error {})", words != nullptr ? words : "Unknown Error", static_cast<int>(code));
}

std::variant<std::unique_ptr<Library>, Refusal> Library::open(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return Refusal{Code::library_not_found, ::dlerror()};
  std::unique_ptr<Library> library(new Library(handle));

  if (const std::vector<std::string> missing = bind(handle, library->api_); !missing.empty()) {
    return Refusal{Code::function_not_found, strfmt("{} lacks {}", name, listed(missing))};
  }
  if (const Code code = library->api_.init(); code != Code::success) {
    return Refusal{code, library->api_.describe(code)};
  }
  library->initialized_ = true;
  return library;
}

Library::~Library() {
  if (initialized_) api_.shutdown();
  // The next attempt then finds the library that an upgrade has put in its place.
  ::dlclose(handle_);
}

}  // namespace gpuherd::gpu::nvml
