// `cuGetProcAddress`, through which the CUDA runtime finds every other call.

#include "cuda_driver.hpp"

namespace gpuherd::sim::cuda {
namespace {

enum Found : int { found = 0, no_such_symbol = 1, version_too_low = 2 };

constexpr std::uint64_t per_thread_flag = 2;

std::vector<Entry>& offered() {
  static std::vector<Entry> entries;
  return entries;
}

}  // namespace

Offer::Offer(std::initializer_list<Entry> entries) { offered().insert(offered().end(), entries); }

extern "C" {

/// Finds the newest form of `name` that `version` had. A name that it does not know is no error.
Code cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags, Found* status) {
  if (name == nullptr || function == nullptr || version > driver_version || flags > per_thread_flag) {
    return invalid_value;
  }
  const auto rank = [](const Entry& entry) {
    return std::pair(entry.since, entry.symbol.ends_with("_ptsz"));
  };
  const Entry* best = nullptr;
  bool known = false;
  for (const Entry& entry : offered()) {
    if (entry.symbol.substr(0, entry.symbol.find('_')) != name) continue;
    known = true;
    if (entry.since > version || (entry.symbol.ends_with("_ptsz") && flags != per_thread_flag)) continue;
    if (best == nullptr || rank(entry) > rank(*best)) best = &entry;
  }
  *function = best == nullptr ? nullptr : best->function;
  if (status != nullptr) *status = best != nullptr ? found : known ? version_too_low : no_such_symbol;
  return success;
}

Code cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  return cuGetProcAddress_v2(name, function, version, flags, nullptr);
}

}  // extern "C"

static const Offer offer{SIM_ENTRY(cuGetProcAddress, 11030), SIM_ENTRY(cuGetProcAddress_v2, 12000)};

}  // namespace gpuherd::sim::cuda
