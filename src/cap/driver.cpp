#include "cap/driver.hpp"

#include <dlfcn.h>

#include <atomic>

#include "cap/loader.hpp"

namespace gpuherd::cap {
namespace {

struct Functions {
  std::atomic<void*> own;
  std::atomic<void*> next;
};

constinit std::array<Functions, driver_calls.size()> functions;
constinit std::atomic<bool> found;

/// Leaves no error for the program's next `dlerror`.
void* look_up(void* handle, const char* name) {
  void* function = system_dlsym()(handle, name);
  if (function == nullptr) ::dlerror();
  return function;
}

}  // namespace

// Threads that come here at once store the same values. The handle is kept, so they stay valid.
bool find_driver() {
  if (found) return true;
  void* library = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) {
    ::dlerror();
    return false;
  }
  for (std::size_t index = 0; index < driver_calls.size(); ++index) {
    void* own = look_up(library, driver_calls[index]);
    // RTLD_NEXT misses a driver that was opened without RTLD_GLOBAL.
    void* next = look_up(RTLD_NEXT, driver_calls[index]);
    functions[index].own = own;
    functions[index].next = next != nullptr ? next : own;
  }
  return found = true;
}

void* own_function(Call call) { return find_driver() ? functions[call.index].own.load() : nullptr; }

void* next_function(Call call) {
  return find_driver() ? functions[call.index].next.load() : look_up(RTLD_NEXT, call.name());
}

}  // namespace gpuherd::cap
