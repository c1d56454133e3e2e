#pragma once

#include <sys/resource.h>

#include <array>
#include <string_view>

namespace gpuherd {

struct ResourceLimit {
  std::string_view name;
  int resource;
};

/// The limits that people set with `ulimit` before they start a program, and expect it to inherit.
constexpr std::array<ResourceLimit, 6> inherited_limits{{{"nofile", RLIMIT_NOFILE},
                                                         {"stack", RLIMIT_STACK},
                                                         {"core", RLIMIT_CORE},
                                                         {"memlock", RLIMIT_MEMLOCK},
                                                         {"as", RLIMIT_AS},
                                                         {"nproc", RLIMIT_NPROC}}};

}  // namespace gpuherd
