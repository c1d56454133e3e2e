#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace gpuherd {

/// The form that `exec` takes. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

/// As one of `streams`, /dev/null.
constexpr int no_stream = -1;

/// Starts `program` in a session of its own, so that its children can be ended with it, and with default
/// signal handling. `streams` become its descriptors from 0 on, and no other reaches it.
Result<pid_t> spawn_apart(const std::string& program, const std::vector<std::string>& arguments,
                          char* const* environment, std::initializer_list<int> streams);

}  // namespace gpuherd
