#include "cap/loader.hpp"

#include <dlfcn.h>

#include <atomic>

// An allocator or a sanitizer may call `dlsym` before any constructor has run, so there is none here.

namespace gpuherd::cap {

Lookup system_dlsym() {
  static constinit std::atomic<Lookup> found;
  if (found == nullptr) found = reinterpret_cast<Lookup>(::dlvsym(RTLD_NEXT, "dlsym", GPUHERD_FIRST_GLIBC));
  return found;
}

Lookup next_dlsym() {
  static constinit std::atomic<Lookup> found;
  if (found == nullptr) found = reinterpret_cast<Lookup>(system_dlsym()(RTLD_NEXT, "dlsym"));
  return found;
}

/// AddressSanitizer refuses to start a program in which another library comes before its own, lest that one
/// replace `malloc`. The cap does not. A program's own options take the place of these.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

}  // namespace gpuherd::cap
