#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace gpuherd::gpu {

/// The few calls of the CUDA driver that a probe makes. What they take lasts until the process ends.
class Cuda {
 public:
  /// Loads `libcuda.so.1` as a job would, and initialises it.
  static Result<Cuda> open();

  /// By CUDA's number, spelled as NVML does. CUDA gives only the digits, so even a MIG instance's starts with
  /// `GPU-`.
  [[nodiscard]] Result<std::vector<std::string>> uuids() const;

  /// Makes a context on the first device, and makes it current.
  Status enter_first_device() const;

  /// False if it was refused for want of memory.
  [[nodiscard]] Result<bool> allocate(Bytes size) const;

 private:
  explicit Cuda(void* library) : library_(library) {}

  template <typename... Args>
  Status call(const char* name, Args... args) const;
  Status check(const char* name, int code) const;

  void* library_;
};

}  // namespace gpuherd::gpu
