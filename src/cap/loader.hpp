#pragma once

namespace gpuherd::cap {

using Lookup = void* (*)(void* handle, const char* name);

/// glibc's own `dlsym`.
Lookup system_dlsym();
/// The `dlsym` that the program would have called without the cap, which may be another library's.
Lookup next_dlsym();

}  // namespace gpuherd::cap
